"""Quicker ways to the same result: no padding, oneDNN, and int8."""
