"""Guards on real text. Each bound is a little above the AER measured on that development set."""

import json

import pytest
from support.commands import cli
from support.paths import CORPORA, lines, needs_corpora

pytestmark = [needs_corpora, pytest.mark.slow]

HANSARDS, EUROPARL = CORPORA / "hansards-enfr", CORPORA / "europarl-ensv"


@pytest.fixture
def aer(write):
    def aer(result, folder):
        links = write("links", "".join(f"{line}\n" for line in result.lines))
        return json.loads(cli("score --json", links, folder / "dev.gold").out)["aer"]

    return aer


@pytest.mark.parametrize(
    ("folder", "languages", "bound"),
    [(HANSARDS, ("en", "fr"), 8.5), (EUROPARL, ("en", "sv"), 20.3)],
    ids=["hansards", "europarl"],
)
def test_a_saved_hmm_aligns_text_that_it_never_saw(folder, languages, bound, aer, write, tmp_path):
    model = tmp_path / "model"
    text = (write(n, "\n".join(lines(folder / f"train.{n}")[:5000])) for n in languages)
    assert cli("train --no-networks", *text, "--out", model).status == 0
    assert aer(cli("align", model, *(folder / f"dev.{n}" for n in languages)), folder) < bound


def test_briefly_trained_networks_align_text_that_they_never_saw(aer, write, tmp_path):
    pairs = zip(lines(EUROPARL / "train.en"), lines(EUROPARL / "train.sv"), strict=True)
    short = [pair for pair in pairs if len(pair[0].split()) <= 20][:1000]
    text = (write(f"text.{n}", "\n".join(p[i] for p in short)) for i, n in enumerate(("en", "sv")))
    flags = (
        "--vocab-size 1000 -- --encoder-embed-dim 32 --lr 1e-2 --warmup-updates 10 --dropout 0 "
        "--max-tokens 400 --max-update 80"
    )
    training = cli("train", *text, "--out", tmp_path / "model", flags)
    assert training.status == 0, training.err
    dev = EUROPARL / "dev.en", EUROPARL / "dev.sv"
    assert aer(cli("align --network-only", tmp_path / "model", *dev), EUROPARL) < 44


@pytest.mark.usefixtures("cached_labse")
def test_the_default_encoder_aligns_with_no_training(aer):
    dev = HANSARDS / "dev.en", HANSARDS / "dev.fr"
    assert aer(cli("label --aligner encoder", *dev), HANSARDS) < 4
