"""No command's output replaces one of its inputs."""

import shutil
import subprocess

import pytest
from support.commands import cli, program
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, GOLD, HMM_MODEL


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(FORMAT_2_MODEL, "m")
    for file in (ENGLISH, FRENCH, GOLD):
        shutil.copy(file, ".")
    (tmp_path / "terms.csv").write_text("cat,matou\n")
    (tmp_path / "soft").symlink_to("text.fr")
    (tmp_path / "hard").hardlink_to(tmp_path / "text.fr")
    return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "label text.en text.fr --out text.fr",
        "label text.en text.fr --reverse-out m/../soft",
        "label text.en text.fr --out hard",
        "translate m text.en --terms terms.csv --out terms.csv",
        "align m text.en text.fr --out m/forward.pt",
        "align m/forward.pt:m/reverse.pt text.en text.fr --data m --out m/reverse.pt",
        "lexicon text.en text.fr m --out m/manifest.json",
        "score text.gold text.gold --text text.en text.fr --out text.en",
        "symmetrize text.gold text.gold --out text.gold",
    ],
)
def test_an_output_that_is_an_input_is_refused(files, command):
    assert cli(command).refused("would replace the input", status=2)
    assert all(path.read_bytes() == content for path, content in files.items())


def test_so_is_one_that_is_stdin(files):
    with open("text.gold") as stdin:
        command = [program("fairseq-align"), "convert", "-", "--out", "text.gold"]
        assert subprocess.run(command, stdin=stdin, capture_output=True).returncode == 2


def test_earlier_results_may_be_replaced_even_in_the_models_folder(tmp_path):
    model = shutil.copytree(HMM_MODEL, tmp_path / "model")
    for _ in range(2):
        assert cli("align", model, ENGLISH, FRENCH, "--out", model / "links.json").status == 0
