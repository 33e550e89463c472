"""Tokens, sentences and sections. What is known of each language is data, in `languages/`."""
