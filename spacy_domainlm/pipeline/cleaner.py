"""Drop the encoder's output once the heads have read it."""

from spacy.language import Language
from spacy.tokens import Doc

from ..models.encoder import RESPELLED, TOKENS_READ
from .retokenizing import follow_tokens


def cleaners_of(nlp: Language) -> list[str]:
    """The components that drop it."""
    return [name for name in nlp.pipe_names if nlp.get_pipe_meta(name).factory in ("domainlm_cleaner", "doc_cleaner")]


@Language.component("domainlm_cleaner")
def drop_transformer_data(doc: Doc) -> Doc:
    """spaCy's `doc_cleaner` always sets `doc.tensor` to None too, on which `doc.vector` fails."""
    doc._.trf_data = None
    follow_tokens(doc)
    for key in (RESPELLED, TOKENS_READ):
        doc.user_data.pop(key, None)
    return doc
