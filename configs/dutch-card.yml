# The facts for the package's model card. The base model, the corpus and the scores are added by the build.
# If you train on your own text or labels, say here what they are and which licence follows.
description: WHO ICF functioning in Dutch clinical notes, as nine domains with a level and the sentences behind it.
license: MIT, subject to the licences of the sources
base_licenses:
  sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2: Apache-2.0
  FacebookAI/xlm-roberta-base: MIT
  google-bert/bert-base-multilingual-cased: Apache-2.0
sources:
  - name: "spacy_domainlm's Dutch starter notes, the default labels: model-written and model-labelled"
    license: MIT
  - name: "The domains and their scales follow the A-PROOF annotation guidelines (Jenia Kim, 2021) and the WHO's ICF"
    license: none of their text is included
limits:
  - The starter data is model-written and model-labelled, and no clinician has checked it. Scores on it are higher
    than on real notes, so measure on your own text.
  - Only FAC, STM, INS and BER have been checked against labels by people. ADM, ATT, ENR, ETN and MBW have not, and no
    level of any domain has.
  - Each sentence is read on its own, with its heading. If only an earlier sentence shows that it is about the past or
    about a relative, it counts as the patient's present state.
