"""Models of any components: ``train --no-networks``, and the folders of format 3."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support.commands import cli
from support.paths import (
    ENGLISH,
    FORMAT_2_MODEL,
    FORMAT_3,
    FRENCH,
    GOLD,
    HMM_MODEL,
    lines,
    manifest,
)

TEXT = ENGLISH, FRENCH


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(HMM_MODEL, tmp_path / "moved")


@pytest.mark.parametrize(
    ("model", "flags", "name"),
    [
        ("hmm-model", "", "expected-hmm.jsonl"),
        ("model", "", "expected-align.jsonl"),
        ("model", "--network-only", "expected-networks.jsonl"),
    ],
)
def test_format_3_keeps_its_links(model, flags, name):
    found = map(json.loads, cli("align", FORMAT_3 / model, *TEXT, "--format jsonl", flags).lines)
    for new, old in zip(found, map(json.loads, lines(FORMAT_3 / name)), strict=True):
        assert new.pop("confidences") == pytest.approx(old.pop("confidences"), abs=2e-3)
        assert new == old


def test_format_3_keeps_its_translations():
    expected = lines(FORMAT_3 / "expected-translate.txt")
    assert cli("translate", FORMAT_3 / "model", ENGLISH).lines == expected


def test_without_networks_it_saves_what_label_learns(tmp_path):
    result = cli("train --no-networks", *TEXT, "--gold", *TEXT, GOLD, "--out", tmp_path / "model")
    assert result.lines == [] and "--gold: AER" in result.err and "translate" not in result.err
    threshold = manifest(tmp_path / "model")["threshold"]
    assert lines(tmp_path / "model.links") == cli(f"label --threshold {threshold}", *TEXT).lines
    assert {path.name for path in tmp_path.iterdir()} == {"model", "model.links"}
    assert list(manifest(tmp_path / "model")["components"]) == ["hmm"]
    again = cli("train --no-networks", *TEXT, "--out", tmp_path / "model")
    assert again.refused("already exists")


def test_a_saved_hmm_aligns_new_text(tmp_path):
    cli("align", HMM_MODEL, *TEXT, "--out", tmp_path / "links")
    assert json.loads(cli("score --json", tmp_path / "links", GOLD).out)["aer"] < 10


@pytest.mark.slow
def test_nothing_that_such_a_model_does_imports_torch(tmp_path):
    model = tmp_path / "model"
    commands = [
        ["train", "--no-networks", *TEXT, "--out", model],
        ["train", "--no-networks", *TEXT, "--from", HMM_MODEL, "--out", tmp_path / "more"],
        ["align", model, *TEXT],
        ["project", *TEXT, model],
        ["lexicon", *TEXT, model],
        ["view", *TEXT, "--model", model, "--out", tmp_path / "page.html"],
    ]
    code = (
        "import sys, fairseq_align; from fairseq_align.cli.main import main\n"
        f"for command in {[list(map(str, c)) for c in commands]}: assert main(command) == 0\n"
        f"model = fairseq_align.train([('a', 'b')], {str(tmp_path / 'api')!r}, networks=False)\n"
        "model.align('a', 'b')\n"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_its_directions_are_symmetrized_as_symmetrize_does(tmp_path):
    files = [tmp_path / direction for direction in ("forward", "reverse")]
    for file in files:
        cli("align", HMM_MODEL, *TEXT, "--direction", file.name, "--out", file)
    assert lines(files[0]) != lines(files[1])
    expected = cli("symmetrize --method union", *files).lines
    assert cli("align", HMM_MODEL, *TEXT, "--symmetrize union").lines == expected


def test_line_n_belongs_to_line_n(write):
    pair = " ||| ".join(lines(side)[0] for side in TEXT)
    result = cli("align", HMM_MODEL, write("pairs", f"\nthe |||\n{'a ' * 5000}||| un\n{pair}\n"))
    assert result.lines == ["", "", "", cli("align", HMM_MODEL, *TEXT).lines[0]]
    assert "line 3 is left empty: its source has more than 4096 words" in result.err


@pytest.mark.parametrize(
    ("command", "arguments", "feature"),
    [
        ("translate", [ENGLISH], "`translate`"),
        ("probe", [*TEXT, GOLD], "`probe`"),
        ("export", ["--out never"], "`export`"),
        ("align --network-only", TEXT, "--network-only"),
        ("align --read-layer 0", TEXT, "--read-layer 0"),
        ("align --precision int8", TEXT, "--precision int8"),
    ],
)
def test_what_needs_networks_says_how_to_add_them(command, arguments, feature):
    result = cli(command, HMM_MODEL, *arguments)
    assert result.refused(f"{feature} needs networks", f"--from {HMM_MODEL}", status=2)


def test_corrected_links_come_back_unchanged(write, tmp_path):
    source, target = (lines(side) for side in TEXT)
    text = [
        write(n, "\n".join([*side, side[0], side[1]]))
        for n, side in zip("st", (source, target), strict=True)
    ]
    corrected = ["0-1 1p0", "0-2", *lines(GOLD)[2:-1], "", "2-0", ""]
    gold = "--train-gold", *text, write("gold", "\n".join(corrected) + "\n"), "--train-gold-base 0"
    assert cli("train --no-networks", *text, *gold, "--out", tmp_path / "model").status == 0
    found = lines(tmp_path / "model.links")
    assert found[:-3] == corrected[:-3] and found[-2:] == ["2-0", "0-2"] and found[-3]


def test_new_text_adds_to_a_saved_hmm(write, tmp_path):
    text = write("new", "hound naps ||| roupille cabot\nhound ||| cabot\nnaps ||| roupille\n" * 10)
    assert (
        cli("train --no-networks", text, "--from", HMM_MODEL, "--out", tmp_path / "m").status == 0
    )
    pairs = write("pairs", "hound naps ||| roupille cabot\nthe blue house ||| la maison bleue\n")
    assert cli("align", tmp_path / "m", pairs).lines == ["0-1 1-0", "0-0 1-2 2-1"]
    record = manifest(tmp_path / "m")
    assert record["source_lang"] == "en" and len(record["components"]["hmm"]["corpora"]) == 2


@pytest.mark.parametrize("flags", ["", "--tokenize"])
def test_going_on_with_the_same_text_is_like_starting_from_it(write, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    pairs = zip(*map(lines, TEXT), strict=True)
    text = write("text", "".join(f"{s.replace(' ', '/', 1)}. ||| {t}.\n" for s, t in pairs))
    for more in ("--out first", f"{flags} --from first --out second", f"{flags} --out direct"):
        assert cli("train --no-networks", text, more).status == 0
    assert lines("second.links") == lines("direct.links")


@pytest.mark.parametrize("parent", [HMM_MODEL, FORMAT_2_MODEL])
def test_an_hmm_that_knows_more_is_neither_forgotten_nor_counted_again(parent, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    result = cli("train --no-networks", *TEXT, "--from", parent, "--out", first)
    assert result.status == 0 and "networks" not in manifest(first)["components"]
    assert cli("train --no-networks", *TEXT, "--from", first, "--out", second).status == 0
    assert np.array_equal(*(np.load(model / "hmm.npz")["counts"] for model in (first, second)))
    assert manifest(first) == manifest(second)


def test_the_place_of_an_unfinished_run_is_not_taken(tmp_path):
    (tmp_path / "model.work").mkdir()
    (tmp_path / "model.work/settings.json").write_text("{}")
    result = cli("train --no-networks", *TEXT, "--out", tmp_path / "model")
    assert result.refused("model.work already exists")


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--labels encoder --no-encoder", "nothing to label"),
        ("--preset tiny --vocab-size 9", "--preset and --vocab-size"),
        ("-- --lr 1", "the flags after --"),
        ("--labels eflomal", "fairseq-align label"),
    ],
)
def test_options_for_networks_are_refused_without_them(tmp_path, flags, phrase):
    result = cli("train --no-networks", *TEXT, "--out", tmp_path / "model", flags)
    assert result.refused(phrase, status=2) and not any(tmp_path.iterdir())


def test_text_without_a_pair_makes_no_model(write, tmp_path):
    result = cli("train --no-networks", write("text", "a |||\n\n"), "--out", tmp_path / "model")
    assert result.refused("no pair with words") and not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"components": {}}, "no component"),
        ({"components": {"crf": {}}}, "unknown field `crf`"),
        ({"components": {"hmm": {"size": 1}}}, "is damaged"),
        ({"components": {"encoder": {"name": 3}}}, "components.encoder.name"),
        ({"weights": {"hmm": 1}}, "weights must"),
        ({"weights": {"hmm": 0, "networks": 1, "encoder": 1}}, "weights must"),
        ({"weights": {"hmm": 1, "networks": -1, "encoder": 1}}, "$.weights"),
        ({"classifier": "../classifier.npz"}, "$.classifier"),
        ({"symmetrize": "best"}, "there is no method"),
    ],
)
def test_a_damaged_manifest_gets_one_message(folder, changes, phrase):
    (folder / "manifest.json").write_text(json.dumps(manifest(folder) | changes))
    assert cli("align", folder, *TEXT).refused(folder / "manifest.json", phrase)


def test_development_links_choose_a_threshold_that_the_model_keeps(write, tmp_path):
    command = "train --no-networks", *TEXT
    assert cli(*command, "--out", tmp_path / "plain").status == 0
    aligned = "align --threshold 0.8", tmp_path / "plain", *TEXT
    gold = write("gold", cli(*aligned).out)
    assert (
        "which the model keeps" in cli(*command, "--gold", *TEXT, gold, "--out", tmp_path / "m").err
    )
    assert cli(*command, "--from", tmp_path / "m", "--out", tmp_path / "next").status == 0
    threshold = manifest(tmp_path / "m")["threshold"]
    assert 0.7 <= threshold == manifest(tmp_path / "next")["threshold"] <= 0.9
    usual = cli("align", tmp_path / "plain", *TEXT).lines
    expected = cli(f"align --threshold {threshold}", tmp_path / "plain", *TEXT).lines
    assert cli("align", tmp_path / "m", *TEXT).lines == expected != usual
    assert cli("align --threshold 0.5", tmp_path / "m", *TEXT).lines == usual
