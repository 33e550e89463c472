"""Runs of a pipeline over users' files."""
