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
  nl_labels: assets/dutch/labelled  # tables of sentences, domains and levels
  nl_encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  nl_text: none                     # Dutch notes: with these, the encoder is nl_base, pre-trained on them
  nl_text_col: text
  nl_base: FacebookAI/xlm-roberta-base
  nl_recipe: configs/pretrain-quick.cfg  # or pretrain-extend.cfg, or pretrain-scratch.cfg
  nl_max_steps: 0                   # 0 takes the recipe's
  nl_config: configs/dutch.cfg
  nl_train_steps: 600
  nl_name: medical_pipeline
  compare_flags: ""                 # more for `weasel run compare`, such as --fine-tune or --curves

directories: [corpus, metrics, packages, training]

workflows:
  all:
    [settings, nl-settings, corpus, labels, nl-labels, pretrain, train, evaluate, package,
     nl-encoder, nl-train, nl-evaluate, nl-package, publish, summary]
  surgical: [settings, corpus, labels, pretrain, train, evaluate, package, publish, summary]
  dutch: [nl-settings, nl-labels, nl-encoder, nl-train, nl-evaluate, nl-package, publish, summary]

# Weasel joins two variables that stand side by side in a list into one item, so a plain path stands between them.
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
        python -m spacy_domainlm package training/surgical/model-last training/wheels/surgical
        --name '${vars.name}' --version '${vars.version}' --card configs/surgical-card.yml
        --metrics metrics/surgical.json
    deps: [training/surgical/model-last, configs/surgical-card.yml, metrics/surgical.json]
    outputs: [training/wheels/surgical]

  - name: nl-settings
    help: Print and check the Dutch variables
    script:
      - >-
        python -m spacy_domainlm settings metrics/nl-settings.json
        'nl_labels=${vars.nl_labels}' 'nl_encoder=${vars.nl_encoder}' 'nl_text=${vars.nl_text}'
        'nl_text_col=${vars.nl_text_col}' 'nl_base=${vars.nl_base}' 'nl_recipe=${vars.nl_recipe}'
        'nl_max_steps=${vars.nl_max_steps}' 'nl_config=${vars.nl_config}' 'nl_train_steps=${vars.nl_train_steps}'
        'gpu_id=${vars.gpu_id}' 'nl_name=${vars.nl_name}' 'version=${vars.version}'
    outputs: [metrics/nl-settings.json]

  - name: nl-labels
    help: Convert the tables of ICF labels to spaCy's format
    script:
      - python -m spacy_domainlm convert-icf '${vars.nl_labels}' corpus/dutch-labels --config '${vars.nl_config}'
    deps: ["${vars.nl_labels}"]
    outputs: [corpus/dutch-labels]
    outputs_no_cache: ["${vars.nl_config}"]

  - name: nl-encoder
    help: Pre-train on nl_text if there is any, and write the config for the encoder
    script:
      - >-
        python -m spacy_domainlm dutch-encoder metrics/nl-settings.json corpus/dutch-text training/dutch-lm
        training/dutch.cfg
    deps: ["${vars.nl_config}", metrics/nl-settings.json, "${vars.nl_recipe}"]
    outputs: [training/dutch.cfg]
    outputs_no_cache: ["${vars.nl_text}", corpus/dutch-text, "${vars.nl_base}", training/dutch-lm, "${vars.nl_encoder}"]

  - name: nl-train
    help: Train the domain and level heads
    script:
      - >-
        python -m spacy train training/dutch.cfg --output training/dutch
        --training.max_steps ${vars.nl_train_steps} --gpu-id ${vars.gpu_id}
    deps: [training/dutch.cfg, corpus/dutch-labels]
    outputs: [training/dutch/model-last]
    outputs_no_cache: [training/dutch-lm, "${vars.nl_encoder}"]

  - name: nl-evaluate
    help: Score the Dutch pipeline on the held-out labels
    script:
      - >-
        python -m spacy_domainlm evaluate training/dutch/model-last corpus/dutch-labels/dev.spacy
        --output metrics/dutch.json
    deps: [training/dutch/model-last, corpus/dutch-labels/dev.spacy]
    outputs: [metrics/dutch.json]

  - name: nl-package
    help: Build the Dutch wheels
    script:
      - >-
        python -m spacy_domainlm package training/dutch/model-last training/wheels/dutch
        --name '${vars.nl_name}' --version '${vars.version}' --card configs/dutch-card.yml --metrics metrics/dutch.json
    deps: [training/dutch/model-last, configs/dutch-card.yml, metrics/dutch.json]
    outputs: [training/wheels/dutch]

  - name: publish
    help: Gather the wheels in packages/
    script:
      - python -m spacy_domainlm publish training/wheels packages
    deps: [training/wheels]
    outputs: [packages]

  - name: summary
    help: Print the scores and an annotated example
    script:
      - python -m spacy_domainlm summary metrics/surgical.json metrics/dutch.json packages metrics/summary.txt
    deps: [packages]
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
