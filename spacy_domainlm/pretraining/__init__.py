"""Text preparation, vocabularies, and training of the language model."""
