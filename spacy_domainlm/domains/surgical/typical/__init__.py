"""What a set of reports have in common: their usual steps, in their usual order. See docs/typical-steps.md."""
