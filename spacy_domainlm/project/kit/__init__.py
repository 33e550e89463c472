"""A project for a pipeline of the user's own language and labels: writing one, and its workflow."""
