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
  pseudonymise: ""                  # auto replaces identifiers in the text before it is learnt
  labels: assets/surgical/labelled  # a file or folder of labelled sentences
  corrections: ""                   # a file or folder of what `domainlm review` wrote and a person corrected
  corrections_weight: 3             # training sees each correction this many times as often as any other sentence
  entity_labels: ANATOMY,CONDITION,DRUG,INSTRUMENT,PROCEDURE
  base: FacebookAI/roberta-base     # a hub name or a folder
  recipe: configs/pretrain-starter.cfg
  max_steps: 90                     # pre-training ends after this many steps,
  max_minutes: 6                    # or after this many minutes; 0 is no limit
  config: configs/surgical.cfg
  train_steps: 1000                 # steps of training for the components
  tuned_layers: 0                   # so many of the encoder's top layers learn with them
  self_train: 0                     # so many sentences of the text get guessed labels, and are learnt too
  gpu_id: -1
  name: surgical_pipeline
  version: 0.1.0
  nl_labels: assets/dutch/labelled  # tables of sentences, domains and levels
  nl_corrections: ""
  nl_encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  nl_text: none                     # Dutch notes: with these, the encoder is nl_base, pre-trained on them
  nl_text_col: text
  nl_base: FacebookAI/xlm-roberta-base
  nl_recipe: configs/pretrain-quick.cfg  # or pretrain-extend.cfg, or pretrain-scratch.cfg
  nl_max_steps: 0                   # 0 takes the recipe's
  nl_config: configs/dutch.cfg
  nl_layers: auto                   # the top layers to read: the config's, but 10 for a masked language model
  nl_train_steps: 500
  nl_tuned_layers: 0
  nl_self_train: 0
  nl_name: medical_pipeline
  small_base: ""                    # for `small`: its encoder, if not the default. `bundle` carries one that is named
  small_minutes: 45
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

directories: [corpus, metrics, packages, training]

workflows:
  all:
    [settings, nl-settings, corpus, labels, nl-labels, pretrain, train, self-train, evaluate, package,
     nl-encoder, nl-train, nl-self-train, nl-evaluate, nl-package, publish, summary]
  surgical: [settings, corpus, labels, pretrain, train, self-train, evaluate, package, publish, summary]
  dutch: [nl-settings, nl-labels, nl-encoder, nl-train, nl-self-train, nl-evaluate, nl-package, publish, summary]
  small: [settings, corpus, labels, pretrain, train, self-train, distil, small-package, publish]
  full:
    [settings, fetch, full-labels, full-corpus, full-pretrain, full-roles, full-entities, full-train,
     full-self-train, full-package, publish, summary]

# Each step reads the variables itself, and skips its work if they and its files are unchanged.
commands:
  - {name: settings, script: [python -m spacy_domainlm step surgical settings], help: Print and check the variables}
  - {name: corpus, script: [python -m spacy_domainlm step surgical corpus], help: Clean and split the text}
  - {name: labels, script: [python -m spacy_domainlm step surgical labels], help: Split and convert the labels}
  - {name: pretrain, script: [python -m spacy_domainlm step surgical pretrain], help: Adapt the encoder to the text}
  - {name: train, script: [python -m spacy_domainlm step surgical train], help: Train the components}
  - {name: self-train, script: [python -m spacy_domainlm step surgical self-train], help: Learn from guessed labels}
  - {name: evaluate, script: [python -m spacy_domainlm step surgical evaluate], help: Score on held-out labels}
  - {name: package, script: [python -m spacy_domainlm step surgical package], help: Build the wheels}
  - {name: nl-settings, script: [python -m spacy_domainlm step dutch settings], help: Check the Dutch variables}
  - {name: nl-labels, script: [python -m spacy_domainlm step dutch labels], help: Convert the ICF labels}
  - {name: nl-encoder, script: [python -m spacy_domainlm step dutch encoder], help: Pre-train if there is nl_text}
  - {name: nl-train, script: [python -m spacy_domainlm step dutch train], help: Train domains and levels}
  - {name: nl-self-train, script: [python -m spacy_domainlm step dutch self-train], help: Learn from guessed labels}
  - {name: nl-evaluate, script: [python -m spacy_domainlm step dutch evaluate], help: Score on held-out labels}
  - {name: nl-package, script: [python -m spacy_domainlm step dutch package], help: Build the Dutch wheels}
  - {name: distil, script: [python -m spacy_domainlm step surgical distil], help: Teach a small pipeline on the text}
  - {name: small-package, script: [python -m spacy_domainlm step surgical small-package], help: Score it and build it}
  - {name: fetch, script: [python -m spacy_domainlm step surgical fetch], help: Fetch and verify the public corpora}
  - {name: full-labels, script: [python -m spacy_domainlm step full labels], help: Convert them and the labels}
  - {name: full-corpus, script: [python -m spacy_domainlm step full corpus], help: Mix the text with prose}
  - {name: full-pretrain, script: [python -m spacy_domainlm step full pretrain], help: Adapt the encoder to the mix}
  - {name: full-roles, script: [python -m spacy_domainlm step full roles], help: Learn roles from general English}
  - {name: full-entities, script: [python -m spacy_domainlm step full entities], help: Learn public entities}
  - {name: full-train, script: [python -m spacy_domainlm step full train], help: Train the components from those}
  - {name: full-self-train, script: [python -m spacy_domainlm step full self-train], help: Learn from guessed labels}
  - {name: full-package, script: [python -m spacy_domainlm step full package], help: Score and build the wheels}
  - {name: publish, script: [python -m spacy_domainlm step surgical publish], help: Gather the wheels in packages/}
  - {name: summary, script: [python -m spacy_domainlm step surgical summary], help: Print scores and an example}
  - {name: compare, script: [python -m spacy_domainlm step surgical compare], help: Compare the encoder with its base}
  - {name: bundle, script: [python -m spacy_domainlm step surgical bundle], help: Pack for a server with no internet}
  - {name: finetune, script: [python -m spacy_domainlm step surgical finetune], help: Train the encoder with the heads}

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
