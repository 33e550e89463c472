"""What lets `spacy train` train heads on a frozen encoder, and on two corpora at once."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from spacy import registry
from spacy.language import Language
from spacy.training import Corpus, Example
from spacy.util import resolve_dot_names

from .._compat import remember_msgpack_hooks
from ..models.encoder import CAPITALS, FeatureCache, SentenceEncoder, sentences_of
from ..models.runtime import reuse_memory
from ..text.case import learn_capitals
from ..text.spelling import plain

PLACE = "domainlm_place"  # in the user data of a converted doc: its document's number, and its `gap` or None
CONTEXT = "domainlm_context"  # there too: the kinds of the section and the list that it was cut from


@registry.readers("domainlm.JoinedCorpus.v1")
def create_joined_corpus(
    path: Path | None, more: Path | None, gold_preproc: bool = False
) -> Callable[[Language], Iterator[Example]]:
    """With `gold_preproc`, the corpora bring their own tokens. A doc that we converted then stays one sentence."""

    def read(nlp: Language) -> Iterator[Example]:
        for part in filter(None, (path, more)):
            for example in Corpus(part, gold_preproc=gold_preproc)(nlp):
                for token in example.predicted if gold_preproc and PLACE in example.reference.user_data else ():
                    token.is_sent_start = not token.i
                yield example

    return read


@registry.readers("domainlm.WithGuesses.v1")
def create_corpus_with_guesses(
    labels: Callable[[Language], Iterable[Example]], guesses: Path | None, repeats: int = 1
) -> Callable[[Language], Iterator[Example]]:
    """For self-training: a corpus, so many times over, and a DocBin of what another pipeline found."""

    def read(nlp: Language) -> Iterator[Example]:
        yield from list(labels(nlp)) * repeats
        yield from Corpus(guesses)(nlp) if guesses else ()

    return read


@registry.callbacks("domainlm.frozen_encoder.v1")
def create_frozen_encoder(component: str = "transformer", cache_megabytes: int = 2000) -> Callable[[Language], None]:
    """For `[initialize.before_init]`: load the encoder, teach it case, and cache what its frozen part gives."""

    def prepare(nlp: Language) -> None:
        transformer = nlp.get_pipe(component)
        model = transformer.model  # type: ignore[attr-defined]
        model.initialize()
        for _, pipe in nlp.components:
            transformer.find_listeners(pipe)  # type: ignore[attr-defined]
        config = nlp.config.interpolate()
        frozen = component in config["training"]["frozen_components"]
        # A saved pipeline keeps this callback but not its corpora, and may be initialised again.
        if not (config["paths"].get("train") and isinstance(model, SentenceEncoder)):
            return
        remember_msgpack_hooks()
        corpora = resolve_dot_names(config, [config["training"][name] for name in ("train_corpus", "dev_corpus")])
        train, dev = (list(corpus(nlp)) for corpus in corpora)
        for example in train + dev:
            for _, pipe in nlp.components[: nlp.component_names.index(component)]:
                example.predicted = pipe(example.predicted)
        if model.restore_case and not model.attrs[CAPITALS]:
            model.attrs[CAPITALS] = learn_capitals(
                (example.reference.user_data.get(PLACE, [example.text])[0], [plain(token.text) for token in sentence])
                for example in train
                for sentence in sentences_of([example.predicted])[0]
            )
        if not ((frozen or model.tuned_layers) and cache_megabytes):
            return
        reuse_memory(large_too=False)
        docs = [example.predicted for example in train + dev]
        del train, dev
        model.fill_cache(docs, FeatureCache(cache_megabytes * 2**20))

    return prepare
