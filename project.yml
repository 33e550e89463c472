title: Domain language models as spaCy pipelines
description: >
  Adapts a language model to your text, trains components on it, and packages them.
  Set a variable like this: `weasel run all . --vars.text my-reports/`.

vars:
  text: assets/surgical             # a file or folder of text, Markdown, JSON Lines or CSV
  text_col: text                    # the text's column in tables
  labels: assets/surgical/labelled  # a file or folder of labelled sentences
  entity_labels: ANATOMY,CONDITION,DRUG,INSTRUMENT,PROCEDURE
  base: FacebookAI/roberta-base     # a hub name or a folder
  recipe: configs/pretrain-quick.cfg
  max_steps: 180                    # pre-training ends after this many steps,
  max_minutes: 6                    # or after this many minutes; 0 is no limit
  config: configs/surgical.cfg
  train_steps: 500                  # steps of training for the components
  gpu_id: -1
  name: surgical_pipeline
  version: 0.1.0
  compare_flags: ""                 # more for `weasel run compare`, such as --fine-tune or --curves

directories: [corpus, metrics, packages, training]

workflows:
  all: [settings, corpus, labels, pretrain, train, evaluate, package, summary]

commands:
  - name: settings
    help: Print and check the variables
    script:
      - >-
        python -m spacy_domainlm settings metrics/settings.json
        'text=${vars.text}' 'text_col=${vars.text_col}' 'labels=${vars.labels}' 'entity_labels=${vars.entity_labels}'
        'base=${vars.base}' 'recipe=${vars.recipe}' 'max_steps=${vars.max_steps}' 'max_minutes=${vars.max_minutes}'
        'config=${vars.config}' 'train_steps=${vars.train_steps}' 'gpu_id=${vars.gpu_id}'
        'name=${vars.name}' 'version=${vars.version}'
    outputs: [metrics/settings.json]

  - name: corpus
    help: Clean, deduplicate and split the text
    script:
      - python -m spacy_domainlm corpus '${vars.text}' corpus/surgical-text --text-col '${vars.text_col}'
    deps: ["${vars.text}"]
    outputs: [corpus/surgical-text]

  - name: labels
    help: Convert the labelled sentences to spaCy's format
    script:
      - python -m spacy_domainlm convert '${vars.labels}' corpus/surgical-labels --entity-labels '${vars.entity_labels}'
    deps: ["${vars.labels}"]
    outputs: [corpus/surgical-labels]

  - name: pretrain
    help: Adapt the language model to the text
    script:
      - >-
        python -m spacy_domainlm pretrain corpus/surgical-text training/surgical-lm --recipe '${vars.recipe}'
        --base '${vars.base}' --max-steps ${vars.max_steps} --max-minutes ${vars.max_minutes}
    deps: [corpus/surgical-text, "${vars.recipe}"]
    outputs: [training/surgical-lm]
    # Not written, only watched: a dep has to exist on disk, and a hub name does not.
    outputs_no_cache: ["${vars.base}"]

  - name: train
    help: Train the components
    script:
      - >-
        python -m spacy train '${vars.config}' --output training/surgical
        --training.max_steps ${vars.train_steps} --gpu-id ${vars.gpu_id}
    deps: ["${vars.config}", corpus/surgical-labels, training/surgical-lm]
    outputs: [training/surgical/model-last]

  - name: evaluate
    help: Score the pipeline on the held-out labels
    script:
      - >-
        python -m spacy_domainlm evaluate training/surgical/model-last corpus/surgical-labels/dev.spacy
        --output metrics/surgical.json
    deps: [training/surgical/model-last, corpus/surgical-labels/dev.spacy]
    outputs: [metrics/surgical.json]

  - name: package
    help: Build the wheels
    script:
      - >-
        python -m spacy_domainlm package training/surgical/model-last packages
        --name '${vars.name}' --version '${vars.version}' --card configs/surgical-card.yml
        --metrics metrics/surgical.json --pretraining training/surgical-lm/pretraining.json
    deps:
      - training/surgical/model-last
      - configs/surgical-card.yml
      - metrics/surgical.json
      - training/surgical-lm/pretraining.json
    outputs: [packages]

  - name: summary
    help: Print the scores and an annotated example
    script:
      - >-
        python -m spacy_domainlm summary metrics/surgical.json training/surgical-lm/pretraining.json packages
        metrics/summary.txt
    deps: [metrics/surgical.json, training/surgical-lm/pretraining.json, packages]
    outputs: [metrics/summary.txt]

  - name: compare
    help: Compare the adapted model with its base, in metrics/comparison.html (not part of `all`)
    script:
      - >-
        python -m spacy_domainlm compare '${vars.base}' training/surgical-lm --output metrics/comparison.html
        --text corpus/surgical-text/heldout.jsonl
        --probes assets/probes/anatomy.jsonl --probes assets/probes/terminology.jsonl
        --sentences corpus/surgical-labels/dev.spacy
        --roles corpus/surgical-labels/train.spacy corpus/surgical-labels/dev.spacy ${vars.compare_flags}
    deps: [training/surgical-lm, corpus/surgical-text, corpus/surgical-labels, assets/probes]
    outputs: [metrics/comparison.html, metrics/comparison.json]

  - name: finetune
    help: Train the components and the encoder together, as the papers do (not part of `all`)
    script:
      - python -m spacy train configs/surgical-finetune.cfg --output training/surgical-finetuned --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_domainlm evaluate training/surgical-finetuned/model-last corpus/surgical-labels/dev.spacy
        --output metrics/surgical-finetuned.json
    deps: [configs/surgical-finetune.cfg, corpus/surgical-labels, training/surgical-lm]
    outputs: [training/surgical-finetuned/model-last, metrics/surgical-finetuned.json]
