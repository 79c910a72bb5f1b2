"""The shell recipes, run for one update on a made-up corpus."""

import os
import re
import shutil
import subprocess
import sysconfig
from functools import partial

import pytest
from support.commands import TINY_NETWORK, cli, words
from support.paths import CHECKPOINT, DATA, ROOT
from toy_corpus import write_corpus

pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    """Return a function that runs a recipe. The toy corpus's en-fr text serves as de-en."""
    write_corpus(tmp_path / "toy", train=60, test=10)
    (tmp_path / "data").mkdir()
    for split, origin in (("train", "train"), ("valid", "test"), ("test", "test")):
        for new, old in (("de", "en"), ("en", "fr"), ("gold", "gold")):
            shutil.copy(tmp_path / f"toy/{origin}.{old}", tmp_path / f"data/{split}.{new}")

    def run(recipe, *parts, **settings):
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        return subprocess.run(
            [ROOT / "examples" / recipe, "data", *words(parts)],
            cwd=tmp_path,
            env={**os.environ, "PATH": path, **settings},
            capture_output=True,
            text=True,
        )

    return run


def test_the_ablation_prints_its_table_and_resumes(run, tmp_path):
    for suffix in ("de", "en", "gold"):
        shutil.copy(tmp_path / f"data/test.{suffix}", tmp_path / f"data/dev.{suffix}")
    flags = f"'my work' -- {TINY_NETWORK} --max-update 1 --update-freq 1 --num-workers 0"
    run = partial(run, "paper/de-en.sh", flags, SIZE="small", LAMBDAS="0.05")
    first = run(ROWS="ibm4")
    assert len(first.stdout.splitlines()) == 3, first.stderr
    rest = run(ROWS="full-context")
    assert "IBM 4" not in rest.stderr and rest.returncode == 0, rest.stderr
    _, _, network, statistical = rest.stdout.splitlines()
    assert re.fullmatch(r"\| full-context (\| \d+\.\d ){10}\|", network)
    assert statistical == first.stdout.splitlines()[2]
    assert "full-context, λ 0.05" in (tmp_path / "my work/dev-aer.svg").read_text()
    assert "plain/de-en/checkpoint_best" in (tmp_path / "my work/control/de-en.log").read_text()
    assert "other text or settings" in run("--seed 2").stderr


def test_a_translator_is_taught_to_align(run, tmp_path):
    shutil.copy(CHECKPOINT, tmp_path / "data/model.pt")
    for name in ("dict.en.txt", "dict.fr.txt", "sentencepiece.bpe.model"):
        shutil.copy(DATA / name, tmp_path / "data")
    for language in ("en", "fr"):
        shutil.copy(tmp_path / f"toy/train.{language}", tmp_path / "data")
    done = run("add_alignment.sh", "en fr -- --max-update 2 --num-workers 0")
    assert done.returncode == 0, done.stderr
    text = (tmp_path / f"toy/test.{language}" for language in ("en", "fr"))
    data = tmp_path / "aligning/data-bin"
    assert any(cli("align", tmp_path / done.stdout.strip(), *text, "--data", data).lines)


def test_the_recurrent_recipe_plots_bleu_by_length(run, tmp_path):
    quick = "--max-update 20 --warmup-updates 2 --lr 3e-2 --max-tokens 200 --encoder-hidden-size 8"
    done = run("recurrent.sh", f"de en -- {quick}")
    assert "| no attention (bottleneck) |" in done.stdout, done.stderr
    assert (tmp_path / "recurrent/bleu.svg").exists()
