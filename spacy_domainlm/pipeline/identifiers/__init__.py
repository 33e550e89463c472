"""Find names, places, dates, numbers and great ages in whole documents."""

from .component import Identifiers, identifiers_of, make_identifiers
from .found import LABELS, Found

__all__ = ["LABELS", "Found", "Identifiers", "identifiers_of", "make_identifiers"]
