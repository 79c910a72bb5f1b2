from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FORMAT_1 = ROOT / "tests/fixtures/format-1"
MODEL, DATA, CHECKPOINT = FORMAT_1 / "model", FORMAT_1 / "data-bin", FORMAT_1 / "checkpoint.pt"
ENGLISH, FRENCH, GOLD = (FORMAT_1 / f"text.{suffix}" for suffix in ("en", "fr", "gold"))
FORMAT_2 = ROOT / "tests/fixtures/format-2"
VOTING_MODEL = FORMAT_2 / "model"
REFINED_MODEL = ROOT / "tests/fixtures/refiner/model"

CORPORA = ROOT.parent / "shared/data"
needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="the research corpora are absent")


def lines(path):
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]
