import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FORMAT_1 = ROOT / "tests/fixtures/format-1"
MODEL, DATA, CHECKPOINT = FORMAT_1 / "model", FORMAT_1 / "data-bin", FORMAT_1 / "checkpoint.pt"
ENGLISH, FRENCH, GOLD = (FORMAT_1 / f"text.{suffix}" for suffix in ("en", "fr", "gold"))
FORMAT_2 = ROOT / "tests/fixtures/format-2"
FORMAT_2_MODEL = FORMAT_2 / "model"
FORMAT_3 = ROOT / "tests/fixtures/format-3"
FORMAT_3_MODEL, HMM_MODEL = FORMAT_3 / "model", FORMAT_3 / "hmm-model"
FORMAT_4 = ROOT / "tests/fixtures/format-4"
FORMAT_5 = ROOT / "tests/fixtures/format-5"
FORMAT_6 = ROOT / "tests/fixtures/format-6"

CORPORA = ROOT.parent / "shared/data"
needs_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="the research corpora are absent")


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def lines(path):
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def drop_checksums(folder):
    (folder / "manifest.json").write_text(json.dumps(manifest(folder) | {"checksums": {}}))
