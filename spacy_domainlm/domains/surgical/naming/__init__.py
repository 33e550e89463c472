"""Put a step into words that stand alone. What the rules know of English is in words.toml."""
