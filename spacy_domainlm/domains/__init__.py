"""All that knows of one product. Only `cli` imports from here; the rest finds it through entry points."""
