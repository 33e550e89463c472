"""Drop the encoder's output once the heads have read it."""

from spacy.language import Language
from spacy.tokens import Doc

from ..models.encoder import RESPELLED


@Language.component("domainlm_cleaner")
def drop_transformer_data(doc: Doc) -> Doc:
    """spaCy's `doc_cleaner` always sets `doc.tensor` to None too, on which `doc.vector` fails."""
    doc._.trf_data = None
    doc.user_data.pop(RESPELLED, None)
    return doc
