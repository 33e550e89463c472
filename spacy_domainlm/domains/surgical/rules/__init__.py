"""Rules for English that read steps off frames and entities."""
