"""Metrics for language models and pipelines."""
