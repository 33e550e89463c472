title: Domain language models as spaCy pipelines
description: >
  Adapts a language model to your text, trains components on it, and packages them.
  Set a variable like this: `weasel run all . --vars.text my-reports/`.

vars:
  text: assets/surgical             # a file or folder of text, Word or PDF files, or of tables
  text_col: text                    # the text's column in tables
  encoding: ""                      # the text's encoding and separator, if a message asks for them
  sep: ""
  rejects: refuse                   # or skip: list the records that cannot be read, and go on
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
  nl_layers: auto                   # the top layers to read: the config's, but 10 for a masked language model
  nl_train_steps: 400
  nl_name: medical_pipeline
  mirror: ""                        # for `full`: a folder with the public corpora, so that none is downloaded
  opt_in: ""                        # for `full`: any of textbook, medmentions and ncbi, with commas between
  full_recipe: configs/pretrain-full.cfg
  roles_steps: 1000
  entities_steps: 500
  entity_map: >-
    Biological_structure=ANATOMY Disease_disorder=CONDITION Sign_symptom=CONDITION Medication=DRUG
    Therapeutic_procedure=PROCEDURE Diagnostic_procedure=? History=? Family_history=? Detailed_description=?
    T023=ANATOMY T024=ANATOMY T029=ANATOMY T030=ANATOMY T046=CONDITION T047=CONDITION T184=CONDITION T191=CONDITION
    T121=DRUG T074=INSTRUMENT T060=PROCEDURE T061=PROCEDURE T033=? T037=?
  compare_encoder: frozen           # for `compare`: frozen, or fine-tune
  folds: 10
  bundle_extras: all                # for `bundle`: the library's extras to include

# The public corpora of `weasel run full`, which fetches them itself. It unpacks the `files` of each into its `folder`,
# and checks them against `sha256`. One with `opt_in` is taken only if that name is in --vars.opt_in.
assets:
  - dest: assets/downloads/propbank-release.tar.gz
    url: https://github.com/propbank/propbank-release/archive/4abade0b53ce4a181e1d98b3518101c1a44d395a.tar.gz
    extra: true
    description: Semantic roles on the English Web Treebank, labelled by the PropBank project
    license: CC BY-SA 4.0
    folder: ewt-roles
    files: ["data/google/ewt/*.gold_skel", "docs/evaluation/ewt.dev.txt", "docs/evaluation/ewt.test.txt",
            "docs/evaluation/ewt.train.txt"]
    sha256: 6b8392d49190ad66e8a6c10913a476706f2082118c2feabb845db658ae4a08b7
  - dest: assets/downloads/UD_English-EWT.tar.gz
    url: https://github.com/UniversalDependencies/UD_English-EWT/archive/6e064999a75b9c941c515ce1be98352e6f9831e0.tar.gz
    extra: true
    description: The words of the English Web Treebank, from Universal Dependencies
    license: CC BY-SA 4.0; the texts keep their authors' rights
    folder: ewt-words
    files: ["not-to-release/sources/*.xml.conllu"]
    sha256: 160f836bff99050d3de65b58bf1b57cd6192973213f62006c499af1243a351cf
  - dest: assets/downloads/propbank-frames.tar.gz
    url: https://github.com/propbank/propbank-frames/archive/c66e0ccf28b53f00051b187db83e937b5bee2e32.tar.gz
    extra: true
    description: Rolesets and their descriptions, by the PropBank project
    license: CC BY-SA 4.0
    folder: frames
    files: ["frames/*.xml"]
    sha256: 504876cccd8e44ec26c79091f8198880a6efaf5ad355323556f4805c5d12d621
  - dest: assets/downloads/MedNer.tar.gz
    url: https://github.com/Kaushik-46/MedNer/archive/eadb31613050f3c7510ca66ff140d99e312100e4.tar.gz
    extra: true
    description: MACCROBAT2020, case reports labelled by Caufield et al. 2019
    license: CC BY 4.0, as reported of the original
    folder: medical/maccrobat
    files: ["dataset/*.txt", "dataset/*.ann"]
    sha256: 35a6f5e263e78313f2fd7a66030b4f443f11ba75eefcf65cf1a9adfb136197ce
  - dest: assets/downloads/ncbi-disease.tar.gz
    url: https://github.com/spyysalo/ncbi-disease/archive/5a266c6fc76fb2b5184cfa397ff0a5ecdb133aec.tar.gz
    extra: true
    opt_in: ncbi
    description: The NCBI disease corpus, labelled by NCBI, as a benchmark that the pipeline does not learn from
    license: Public domain
    folder: ncbi
    files: ["conll/train.tsv", "conll/devel.tsv", "conll/test.tsv"]
    sha256: b80996da7a6de0f459fd276ba4639bbe1d4410707ace0ca4219847ba16d2ae6b
  - dest: assets/downloads/mm_ner_sts.dev.conll
    url: https://raw.githubusercontent.com/mhmdrdwn/medm/f93014d89b7d7beff7b1619f0ed180028338df78/data/entity_linking_data/mm_ner_sts.dev.conll
    extra: true
    opt_in: medmentions
    description: 878 abstracts of MedMentions, labelled by curators for CZI
    license: CC0
    folder: medical/medmentions
    sha256: 0cc9b3f2f67726b12dbbe00c5180b23c8203dfcacb9750d139d9b3df2ee39b75
  - dest: assets/downloads/pediatricurologybook.tar.gz
    url: https://github.com/kylerove/pediatricurologybook/archive/85216066bff9a15c39525f270f17ea909d41434d.tar.gz
    extra: true
    opt_in: textbook
    description: A textbook of paediatric urology, less ten chapters that are kept for evaluation
    license: Unclear, as its LICENSE says CC0 and its site "All Rights Reserved"
    folder: medical/textbook
    files: ["_chapters/00-0[0]_*", "_chapters/01-0[12345679]_*", "_chapters/01-1[012]_*", "_chapters/02-1[3]_*",
            "_chapters/03-1[689]_*", "_chapters/03-2[123]_*", "_chapters/04-2[4567]_*", "_chapters/05-2[9]_*",
            "_chapters/05-3[0145]_*", "_chapters/06-3[679]_*", "_chapters/07-4[01]_*", "_chapters/08-4[23456]_*",
            "_chapters/09-4[89]_*", "_chapters/09-5[0123456]_*", "_chapters/10-5[789]_*", "_chapters/11-6[012345678]_*"]
    sha256: e48a51dba85d25fe60017e53188ffbc0035ed0d2a9a9b72249acda0825431bfc

directories: [corpus, metrics, packages, training]

workflows:
  all:
    [settings, nl-settings, corpus, labels, nl-labels, pretrain, train, evaluate, package,
     nl-encoder, nl-train, nl-evaluate, nl-package, publish, summary]
  surgical: [settings, corpus, labels, pretrain, train, evaluate, package, publish, summary]
  dutch: [nl-settings, nl-labels, nl-encoder, nl-train, nl-evaluate, nl-package, publish, summary]
  full:
    [settings, fetch, full-labels, full-corpus, full-pretrain, full-roles, full-entities, full-train, full-package,
     publish, summary]

# Weasel joins two variables that stand side by side in a list into one item, so a plain path stands between them.
commands:
  - name: settings
    help: Print and check the variables
    script:
      - >-
        python -m spacy_domainlm settings metrics/settings.json
        'text=${vars.text}' 'text_col=${vars.text_col}' 'labels=${vars.labels}' 'entity_labels=${vars.entity_labels}'
        'encoding=${vars.encoding}' 'sep=${vars.sep}' 'rejects=${vars.rejects}'
        'base=${vars.base}' 'recipe=${vars.recipe}' 'max_steps=${vars.max_steps}' 'max_minutes=${vars.max_minutes}'
        'config=${vars.config}' 'train_steps=${vars.train_steps}' 'gpu_id=${vars.gpu_id}'
        'name=${vars.name}' 'version=${vars.version}'
    outputs: [metrics/settings.json]

  - name: corpus
    help: Clean, deduplicate and split the text
    script:
      - >-
        python -m spacy_domainlm corpus '${vars.text}' corpus/surgical-text --text-col '${vars.text_col}'
        --encoding '${vars.encoding}' --sep '${vars.sep}' --${vars.rejects}-rejects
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
        'nl_layers=${vars.nl_layers}' 'gpu_id=${vars.gpu_id}' 'nl_name=${vars.nl_name}' 'version=${vars.version}'
        'encoding=${vars.encoding}' 'sep=${vars.sep}' 'rejects=${vars.rejects}'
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

  - name: fetch
    help: Fetch and verify the public corpora
    script:
      - python -m spacy_domainlm fetch project.yml corpus/sources --mirror '${vars.mirror}' --opt-in '${vars.opt_in}'
    deps: [project.yml]
    outputs: [corpus/sources]

  - name: full-labels
    help: Convert the public corpora and the labelled sentences
    script:
      - >-
        python -m spacy_domainlm convert-roles corpus/sources/ewt-roles corpus/ewt/train.spacy
        --words corpus/sources/ewt-words --documents corpus/sources/ewt-roles/docs/evaluation/ewt.train.txt
      - >-
        python -m spacy_domainlm convert-roles corpus/sources/ewt-roles corpus/ewt/dev.spacy
        --words corpus/sources/ewt-words --documents corpus/sources/ewt-roles/docs/evaluation/ewt.dev.txt
      - >-
        python -m spacy_domainlm convert-roles corpus/sources/ewt-roles corpus/ewt/test.spacy
        --words corpus/sources/ewt-words --documents corpus/sources/ewt-roles/docs/evaluation/ewt.test.txt
      - python -m spacy_domainlm convert-frames corpus/sources/frames corpus/rolesets.json
      - >-
        python -m spacy_domainlm convert '${vars.labels}' assets/full/labelled corpus/full-labels
        --entity-labels '${vars.entity_labels}'
      - python -m spacy_domainlm convert-entities corpus/sources/medical corpus/public-entities.spacy --map '${vars.entity_map}'
    deps: ["${vars.labels}", assets/full/labelled, corpus/sources]
    outputs: [corpus/ewt, corpus/rolesets.json, corpus/full-labels, corpus/public-entities.spacy]

  - name: full-corpus
    help: Mix the text with explanatory prose and case reports
    script:
      - >-
        python -m spacy_domainlm corpus '${vars.text}' corpus/full-text --text-col '${vars.text_col}'
        --encoding '${vars.encoding}' --sep '${vars.sep}' --${vars.rejects}-rejects
        --mix assets/surgical/prose --mix assets/full/prose --mix corpus/sources/medical --exclude assets/probes
    deps: ["${vars.text}", assets/surgical/prose, assets/full/prose, corpus/sources/medical, assets/probes]
    outputs: [corpus/full-text]

  - name: full-pretrain
    help: Adapt the language model to the mix
    script:
      - python -m spacy_domainlm pretrain corpus/full-text training/surgical-lm --recipe '${vars.full_recipe}' --base '${vars.base}'
    deps: [corpus/full-text, "${vars.full_recipe}"]
    outputs: [training/surgical-lm]
    outputs_no_cache: ["${vars.base}"]

  - name: full-roles
    help: Learn semantic roles from general English
    script:
      - >-
        python -m spacy train configs/roles.cfg --output training/roles
        --training.max_steps ${vars.roles_steps} --gpu-id ${vars.gpu_id}
    deps: [configs/roles.cfg, corpus/ewt, training/surgical-lm]
    outputs: [training/roles/model-last]

  - name: full-entities
    help: Learn entities from the public corpora and the labelled sentences together
    script:
      - >-
        python -m spacy train configs/entities.cfg --output training/entities
        --training.max_steps ${vars.entities_steps} --gpu-id ${vars.gpu_id}
    deps: [configs/entities.cfg, corpus/public-entities.spacy, corpus/full-labels, training/surgical-lm]
    outputs: [training/entities/model-last]

  - name: full-train
    help: Train the components on the labelled sentences, starting from those two
    script:
      - >-
        python -m spacy train '${vars.config}' --output training/surgical
        --training.max_steps ${vars.train_steps} --gpu-id ${vars.gpu_id}
        --paths.train corpus/full-labels/train.spacy --paths.dev corpus/full-labels/dev.spacy
        --initialize.components.ner.start_from training/entities/model-last
        --initialize.components.srl.start_from training/roles/model-last
        --initialize.components.srl.rolesets corpus/rolesets.json
    deps: ["${vars.config}", corpus/full-labels, corpus/rolesets.json, training/roles/model-last, training/entities/model-last]
    outputs: [training/surgical/model-last]

  - name: full-package
    help: Score the pipeline, and build the wheels
    script:
      - python -m spacy_domainlm evaluate training/surgical/model-last corpus/full-labels/dev.spacy --output metrics/surgical.json
      - >-
        python -m spacy_domainlm package training/surgical/model-last training/wheels/surgical
        --name '${vars.name}' --version '${vars.version}' --card configs/full-card.yml
        --metrics metrics/surgical.json --sources corpus/sources/sources.json
    deps: [training/surgical/model-last, configs/full-card.yml, corpus/sources/sources.json]
    outputs: [training/wheels/surgical, metrics/surgical.json]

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
        --roles corpus/surgical-labels/train.spacy corpus/surgical-labels/dev.spacy
        --folds ${vars.folds} --${vars.compare_encoder}
    deps: [training/surgical-lm, corpus/surgical-text, corpus/surgical-labels, assets/probes]
    outputs: [metrics/comparison.html, metrics/comparison.json]

  - name: bundle
    help: Gather the wheels and the base models in bundle/, for a server with no internet (not part of `all`)
    script:
      - >-
        python -m spacy_domainlm bundle bundle --model 'base=${vars.base}' --model 'nl_encoder=${vars.nl_encoder}'
        --extras '${vars.bundle_extras}'
    outputs_no_cache: [bundle]
    no_skip: true

  - name: finetune
    help: Train the components and the encoder together, as the papers do (not part of `all`)
    script:
      - python -m spacy train configs/surgical-finetune.cfg --output training/surgical-finetuned --gpu-id ${vars.gpu_id}
      - >-
        python -m spacy_domainlm evaluate training/surgical-finetuned/model-last corpus/surgical-labels/dev.spacy
        --output metrics/surgical-finetuned.json
    deps: [configs/surgical-finetune.cfg, corpus/surgical-labels, training/surgical-lm]
    outputs: [training/surgical-finetuned/model-last, metrics/surgical-finetuned.json]
