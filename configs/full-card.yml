# The facts for the model card of `weasel run full`. The build adds the base model, the public corpora and the scores.
# If you train on your own text or labels, say here what they are and which licence follows.
description: Procedural sentences, semantic roles, entities, ordered steps and masked scoring for English surgical text.
license: CC BY-SA 4.0, because it holds PropBank's role descriptions; and subject to the licences of the other sources
base_licenses:
  FacebookAI/roberta-base: MIT
  distilbert/distilroberta-base: Apache-2.0
sources:
  - name: "spacy_domainlm's starter data, terminology and explanatory prose: model-written and model-labelled"
    license: MIT
limits:
  - The surgical labels are model-written and model-labelled, and no clinician has checked them. Scores on them are
    higher than on real reports, so measure on your own text.
  - It reads English surgical text, each sentence on its own. Only actions of the surgical team get frames.
  - Entities are marked also where the text denies them ("no bleeding").
  - Steps are read off frames and entities by rules, and inherit their mistakes.
