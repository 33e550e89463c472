"""Architectures, windows, decoding and masked scoring. Nothing here sets annotations."""
