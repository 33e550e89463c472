"""Sentences as they go out to a labelling tool. The tools' readers, beside this folder, bring them back."""
