"""``align``, ``translate`` and the Python API, on the files that version 0.1.0 wrote."""

import json
import shutil
import subprocess
import sys

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import cli, program
from support.paths import CHECKPOINT, DATA, ENGLISH, FORMAT_1, FRENCH, GOLD, MODEL, lines

import fairseq_align

PAIRS = list(zip(lines(ENGLISH), lines(FRENCH), strict=True))


@pytest.fixture(scope="module")
def model():
    return fairseq_align.load(MODEL)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(MODEL, tmp_path / "moved: elsewhere")


def test_format_1_keeps_its_links(folder):
    found = map(json.loads, cli("align", folder, ENGLISH, FRENCH, "--format jsonl").lines)
    expected = map(json.loads, lines(FORMAT_1 / "expected-align.jsonl"))
    for new, old in zip(found, expected, strict=True):
        assert new.pop("confidences") == pytest.approx(old.pop("confidences"), abs=2e-3)
        assert new == old


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((MODEL, ENGLISH), "expected-translate.txt"),
        ((MODEL, FRENCH, "--reverse"), "expected-translate-reverse.txt"),
        ((CHECKPOINT, ENGLISH, "--data", DATA), "expected-checkpoint.txt"),
    ],
)
def test_format_1_keeps_its_translations(arguments, expected):
    assert cli("translate", *arguments).lines == lines(FORMAT_1 / expected)


def test_python_gives_what_the_commands_give(model):
    aligned = cli("align", MODEL, ENGLISH, FRENCH).lines
    assert [str(model.align(*pair)) for pair in PAIRS] == aligned
    translations = model.translate(lines(ENGLISH))
    assert list(map(str, translations)) == lines(FORMAT_1 / "expected-translate.txt")
    alone = model.translate(PAIRS[0][0])
    assert alone.text == translations[0].text
    assert alone.links == model.align(alone.source, alone.text).links


def test_python_takes_open_files(model):
    with ENGLISH.open() as sources, FRENCH.open(encoding="utf-8") as targets:
        assert list(model.align_all(zip(sources, targets, strict=True))) == list(
            model.align_all(PAIRS)
        )
    assert model.translate("\r\n").text == ""


def test_offsets_slice_the_text_as_given(model):
    found = model.align("  the  blue\thouse", "la maison bleue")
    assert found.links == [(0, 0), (1, 2), (2, 1)] and min(found.confidences) > 0.5
    assert [found.source[start:end] for start, end in found.source_offsets] == found.source_words
    assert found.source_offsets == [(2, 5), (7, 11), (12, 17)]


def test_tokenize_splits_punctuation(write):
    pair = write("pair", "the cat sees a house. ||| le chat voit une maison.\n")
    found = json.loads(cli("align", MODEL, pair, "--tokenize --format jsonl").out)
    assert found["target_words"][-2:] == ["maison", "."] and [1, 1] in found["links"]


def test_directions_are_joined_as_symmetrize_joins_them(tmp_path):
    files = {direction: tmp_path / direction for direction in ("forward", "reverse")}
    for direction, file in files.items():
        cli("align", MODEL, ENGLISH, FRENCH, "--direction", direction, "--out", file)
    assert lines(files["forward"]) != lines(files["reverse"])
    joined = cli("symmetrize", *files.values(), "--method union").lines
    assert cli("align", MODEL, ENGLISH, FRENCH, "--symmetrize union").lines == joined

    checkpoints = [MODEL / "forward.pt", MODEL / "reverse.pt"]
    text = (ENGLISH, FRENCH, "--data", MODEL)
    assert (
        cli("align", ":".join(map(str, checkpoints)), *text, "--symmetrize union").lines == joined
    )
    assert cli("align", checkpoints[1], *text, "--direction reverse").lines == lines(
        files["reverse"]
    )
    assert cli("align", checkpoints[0], *text, "--direction both").refused("no reverse", status=2)


def test_line_n_belongs_to_line_n(write):
    pair = " ||| ".join(PAIRS[0])
    text = write("pairs", f"\nthe |||\n{'cat ' * 5000}||| chat\n{'x' * 10**7} ||| x\n{pair}\n")
    result = cli("align", MODEL, text)
    assert result.lines == ["", "", "", "", cli("align", MODEL, ENGLISH, FRENCH).lines[0]]
    assert "line 3 is left empty" in result.err and "line 4 is left empty" in result.err

    result = cli("translate", MODEL, write("text", f" \n{'cat ' * 2000}\n{PAIRS[0][0]}\n"))
    assert result.lines == ["", "", lines(FORMAT_1 / "expected-translate.txt")[0]]
    assert "line 2 is left empty" in result.err


def test_ten_pairs_joined_keep_their_block_diagonal(model):
    sides = list(zip(*PAIRS[:10], strict=True))
    source_of, target_of = ([n for n, s in enumerate(side) for _ in s.split()] for side in sides)
    links = model.align(*map(" ".join, sides)).links
    inside = [source_of[i] == target_of[j] for i, j in links]
    assert sum(inside) > 0.9 * len(links)
    assert sum(inside) > 0.7 * sum(len(line.split()) for line in lines(GOLD)[:10])


@settings(max_examples=50)
@given(
    st.text(max_size=90), st.text(st.sampled_from("la \t\u00a0▁<pad>/s\u2028\ud800"), max_size=90)
)
def test_no_index_is_out_of_range_for_any_text(model, source, target):
    found = model.align(source, target, symmetrize="union")
    assert all(i in range(len(found.source_words)) for i, _ in found.links)
    assert all(j in range(len(found.target_words)) for _, j in found.links)
    assert all(0 <= confidence <= 1 for confidence in found.confidences)
    assert len(found.to_json().splitlines()) == 1


@pytest.mark.parametrize("command", ["align", "translate"])
@pytest.mark.slow
def test_a_pipe_is_answered_line_by_line(command):
    questions = [" ||| ".join(pair) if command == "align" else pair[0] for pair in PAIRS[:2]]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [program("fairseq-align"), command, MODEL], text=True, **pipes
    ) as process:
        answers = []
        for question in questions:
            print(question, file=process.stdin, flush=True)
            answers.append(process.stdout.readline().rstrip("\n"))
        assert process.communicate() == ("", "")
    text = (ENGLISH, FRENCH) if command == "align" else (ENGLISH,)
    assert answers == cli(command, MODEL, *text).lines[:2]


@pytest.mark.slow
def test_commands_without_a_model_never_import_torch(tmp_path):
    commands = [
        ["score", GOLD, GOLD],
        ["symmetrize", GOLD, GOLD],
        ["convert", GOLD],
        ["label", ENGLISH, FRENCH],
        ["prepare", ENGLISH, FRENCH, "--labels", GOLD, "--out", tmp_path / "bin"],
    ]
    code = (
        "import sys; from fairseq_align.cli.main import main\n"
        f"for command in {[list(map(str, c)) for c in commands]}: assert main(command) == 0\n"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.slow
def test_the_api_prints_nothing_and_leaves_logging_alone():
    code = (
        f"import logging, fairseq_align; fairseq_align.load({str(MODEL)!r}).translate('a cat')\n"
        "assert not logging.root.handlers"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def edit_network(folder, **changes):
    state = torch.load(folder / "forward.pt", weights_only=False)
    vars(state["cfg"]["model"]).update(changes)
    torch.save(state, folder / "forward.pt")


@pytest.mark.parametrize(
    ("damage", "phrase"),
    [
        (lambda f: edit_manifest(f, format_version=99, networks=None), "Upgrade"),
        (lambda f: edit_manifest(f, join=[]), "$.symmetrize"),
        (lambda f: edit_manifest(f, longest="x"), "networks.longest"),
        (lambda f: edit_manifest(f, networks=[]), "networks.checkpoints"),
        (lambda f: (f / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda f: (f / "manifest.json").unlink(), "not a model folder"),
        (lambda f: (f / "reverse.pt").write_bytes(CHECKPOINT.read_bytes()[:9999]), "reverse.pt"),
        (lambda f: (f / "dict.fr.txt").unlink(), "dict.fr.txt"),
        (lambda f: (f / "sentencepiece.bpe.model").write_text(""), "sentencepiece.bpe.model"),
        (lambda f: edit_network(f, _name="fconv"), "not a transformer_align or"),
    ],
)
def test_a_damaged_folder_gets_one_message(folder, damage, phrase):
    damage(folder)
    assert cli("align", folder, ENGLISH, FRENCH).refused(phrase)


@pytest.mark.parametrize("option", ["adaptive_softmax_cutoff", "encoder_xformers_att_config"])
def test_loading_runs_no_text_from_the_folder(folder, option):
    marker = folder / "ran"
    edit_network(folder, **{option: f"open({str(marker)!r}, 'w') and [5]"})
    with pytest.raises(fairseq_align.InputError):
        fairseq_align.load(folder)
    assert not marker.exists()
