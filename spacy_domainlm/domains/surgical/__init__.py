"""The English surgical pipeline: steps, their rules, their table and page, and its workflows."""
