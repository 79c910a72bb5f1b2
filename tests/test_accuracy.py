"""A guard on real text. The bounds are a little above what is measured, and on development sets."""

import json

import pytest
from support.commands import cli
from support.paths import CORPORA, lines, needs_corpora

pytestmark = [needs_corpora, pytest.mark.slow]


@pytest.mark.parametrize(
    ("corpus", "languages", "bound"),
    [("hansards-enfr", ("en", "fr"), 8.5), ("europarl-ensv", ("en", "sv"), 20.3)],
)
def test_a_saved_hmm_aligns_text_that_it_never_saw(corpus, languages, bound, write, tmp_path):
    folder, model = CORPORA / corpus, tmp_path / "model"
    text = (write(n, "\n".join(lines(folder / f"train.{n}")[:5000])) for n in languages)
    assert cli("train --no-networks", *text, "--out", model).status == 0
    cli("align", model, *(folder / f"dev.{n}" for n in languages), "--out", tmp_path / "links")
    assert (
        json.loads(cli("score --json", tmp_path / "links", folder / "dev.gold").out)["aer"] < bound
    )
