"""How each kind of annotation reaches records, tables, scores and new projects: one `Annotation`, registered once."""

from . import assertions, classes, entities, frames, levels
from .base import Annotation, Product, Tally, matches, product_for, register, registered

for _kind in (classes.Classes, entities.Entities, frames.Frames, levels.Levels, assertions.Assertions):
    register(_kind())

__all__ = ["Annotation", "Product", "Tally", "matches", "product_for", "register", "registered"]
