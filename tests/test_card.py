"""What the model card says of where a pipeline came from, and of the text that is in it."""

import json

import pytest
import spacy

from spacy_domainlm.project.package import package_pipeline


@pytest.mark.parametrize(
    ("strategy", "known", "said"),
    [
        ("continue", {}, None),
        ("extend", {"vocabulary": {"min_documents": 5}}, "from a word in at least 5 documents"),
        ("scratch", {"vocabulary": {"min_documents": 1}}, "even a name from a single document"),
        ("extend", {}, "even a name from a single document"),
    ],
)
def test_the_card_has_the_bases_revision_and_what_the_vocabulary_shows(
    encoder, tmp_path, monkeypatch, strategy, known, said
):
    report = {"recipe": {"strategy": strategy, "base": "lab/model"}, "heldout_loss": None, **known}
    (tmp_path / "a.json").write_text(json.dumps({**report, "corpus": {"train": {"words": 9}, "sha256": "0"}}))
    nlp, cards = spacy.blank("en"), []
    architecture = {"@architectures": "domainlm.SentenceEncoder.v1", "name": str(encoder)}
    model = nlp.add_pipe("transformer", config={"model": architecture}).model.initialize()
    model.transformer.config.domainlm_origin = {"name": "lab/model", "revision": "abc"}

    def read_card(data, *_, **__):
        cards.append(" ".join((data / "README.md").read_text().split()))
        raise InterruptedError

    monkeypatch.setattr("spacy_domainlm.project.package.lay_out_package", read_card)
    for given in (tmp_path / "a.json", None):  # the second time it is a pipeline that was packaged before
        with pytest.raises(InterruptedError):
            package_pipeline(nlp, tmp_path / "packages", pretraining=given)
        assert "Base model: lab/model, revision abc |" in cards[-1]
        assert said in cards[-1] if said else "Its vocabulary" not in cards[-1]
        assert ("Its linker holds its terms" in cards[-1]) == (given is None)
        nlp.add_pipe("domainlm_linker", f"linker{len(cards)}")
