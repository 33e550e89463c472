"""The steps that the workflow needs around training: a new project, label conversion, and wheels."""
