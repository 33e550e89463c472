"""Write one DocBin from many."""

from collections.abc import Iterable
from pathlib import Path

from spacy.tokens import DocBin

from ..errors import DomainLMError
from ..files import replacing

MAX_CHARACTERS = 60_000_000  # a field holds 2 GB, which is about 20 million tokens


def write_docbin(path: Path, parts: Iterable[bytes]) -> None:
    """The parts are DocBins with user data."""
    whole = DocBin(store_user_data=True)
    for part in parts:
        whole.merge(DocBin(store_user_data=True).from_bytes(part))
    if sum(tokens.nbytes for tokens in whole.tokens) >= 2**31:
        raise DomainLMError("A DocBin holds about 20 million tokens: split the input, or write another format.")
    with replacing(path) as new:
        whole.to_disk(new)
