# The facts for the package's model card. The base model, the corpus and the scores are added by the build.
# If you train on your own text or labels, say here what they are and which licence follows.
description: Procedural sentences, semantic roles, entities, assertions, steps and masked scoring for English surgical text.
license: MIT, subject to the licences of the sources
base_licenses:
  FacebookAI/roberta-base: MIT
  distilbert/distilroberta-base: Apache-2.0
sources:
  - name: "spacy_domainlm's starter data, the default text, labels and terminology: model-written and model-labelled"
    license: MIT
  - name: "Roleset names and role numbers follow PropBank 3.4, by the PropBank project"
    license: CC BY-SA 4.0 (its frame files, which are not included)
limits:
  - The starter data is model-written and model-labelled, and no clinician has checked it. Scores on it are higher
    than on real reports, so measure on your own text.
  - It reads English surgical text, each sentence on its own. Only actions of the surgical team get frames.
  - A verb that the training labels lack gets the roleset LEMMA.90, even if PropBank has a sense for it.
  - Entities are marked also where the text denies them ("no bleeding"). Their assertion says so, but can be wrong.
  - Steps are read off frames and entities by rules, and inherit their mistakes.
