"""The Python interface: training, scoring, tokens, and living in someone else's process."""

import json
import shutil
import subprocess
import sys
import sysconfig

import numpy as np
import pytest
from support.commands import cli
from support.paths import (
    ENGLISH,
    FORMAT_2_MODEL,
    FRENCH,
    GOLD,
    HMM_MODEL,
    MODEL,
    ROOT,
    lines,
    manifest,
)

import fairseq_align
from fairseq_align import InputError, UsageError

PAIRS = list(zip(lines(ENGLISH), lines(FRENCH), strict=True))
BLUE_HOUSE = [(0, 0), (1, 2), (2, 1)]


@pytest.fixture(scope="module", params=[HMM_MODEL, FORMAT_2_MODEL], ids=["hmm", "networks"])
def model(request):
    return fairseq_align.load(request.param)


def run(code, *flags):
    done = subprocess.run(
        [sys.executable, *flags, "-c", code], capture_output=True, text=True, cwd="/"
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_dir_lists_the_interface_and_each_name_has_a_docstring():
    assert dir(fairseq_align) == sorted(fairseq_align.__all__)
    assert {"load", "train", "score", "symmetrize"} < set(dir(fairseq_align))
    assert all(getattr(fairseq_align, name).__doc__ for name in dir(fairseq_align))


def test_train_gives_the_model_of_the_command(tmp_path):
    tokens = ((source.split(), f"{target}\n") for source, target in PAIRS)
    model = fairseq_align.train(
        tokens, out=tmp_path / "ours", networks=False, languages=("en", "fr")
    )
    cli("train --no-networks", ENGLISH, FRENCH, "--out", tmp_path / "theirs")
    assert manifest(tmp_path / "ours") == manifest(tmp_path / "theirs")
    assert (
        list(map(str, model.align_all(PAIRS)))
        == cli("align", tmp_path / "theirs", ENGLISH, FRENCH).lines
    )
    with pytest.raises(UsageError, match="`translate` needs networks"):
        model.translate("the cat")


def test_a_newline_in_training_text_shifts_no_pair(tmp_path):
    broken = [(s.replace(" ", "\n", 1), t.replace(" ", "\r\n", 1)) for s, t in PAIRS]
    fairseq_align.train(broken, tmp_path / "model", networks=False)
    assert lines(tmp_path / "model.links") == cli("label", ENGLISH, FRENCH).lines


@pytest.mark.parametrize(
    ("pairs", "phrase"),
    [
        ([("a", "b"), ("c", None)], "pair 2: a side must be a string"),
        ([("a", "b"), "cd"], "pair 2 must be a source and a target"),
        ([(["New York"], ["x"])], "pair 1: the token 'New York' is not one word"),
        ([], "no pair with words"),
    ],
)
def test_bad_pairs_are_named_and_leave_nothing_behind(tmp_path, pairs, phrase):
    with pytest.raises(InputError, match=phrase):
        fairseq_align.train(pairs, tmp_path / "model", networks=False)
    assert not any(tmp_path.iterdir())


def test_tokens_are_the_words_whatever_they_hold(model):
    assert model.align(["the", "blue", "house"], ("la", "maison", "bleue")).links == BLUE_HOUSE
    tokens = ["", "the", "New York", "house", "\n"]
    found = model.align(tokens, "la maison")
    assert found.source_words == tokens and (3, 1) in found.links
    assert [found.source[start:end] for start, end in found.source_offsets] == tokens
    assert fairseq_align.project_labels(found, ["O", "O", "O", "B-X", "O"]).labels[1] == "B-X"
    assert model.align([], ["la"]).links == []
    with pytest.raises(UsageError, match="takes strings"):
        model.align(["the"], ["la"], markup=True)


@pytest.mark.parametrize("markup", [False, True])
def test_a_newline_parts_words(model, markup):
    found = model.align("the\nblue\r\nhouse", "la maison\n\nbleue", markup=markup)
    assert found.links == BLUE_HOUSE and found.source_offsets == [(0, 3), (4, 8), (10, 15)]


def test_a_newline_is_translated_as_a_space():
    model = fairseq_align.load(MODEL)
    assert (
        model.translate("the cat\nsees a house").text
        == model.translate("the cat sees a house").text
    )


def test_a_folder_with_one_direction_aligns_with_it(tmp_path):
    folder = shutil.copytree(MODEL, tmp_path / "model")
    record = manifest(folder)
    (folder / "manifest.json").write_text(json.dumps(record | {"networks": record["networks"][:1]}))
    expected = fairseq_align.load(MODEL).align(*PAIRS[0], direction="forward")
    assert fairseq_align.load(folder).align(*PAIRS[0]) == expected


@pytest.mark.parametrize(
    "links",
    [
        ["0-0 1-1 2-2", "0-1"],
        "0-0 1-1 2-2\n0-1\n",
        iter([[(0, 0), (1, 1), (2, 2)], {(0, 1)}]),
        [np.array([[0, 0], [1, 1], [2, 2]]), [[0, 1]]],
    ],
)
def test_score_as_worked_out_by_hand(links):
    found = fairseq_align.score(links, ["0-0 1p1 3-3", "0-1"])
    assert (found.precision, found.recall) == pytest.approx((75, 200 / 3))
    assert found.aer == pytest.approx(100 - 100 * 5 / 7)


def test_score_takes_one_pair_alignments_and_files(model, write):
    assert fairseq_align.score([(0, 0), (1, 1)], "0-0 2-2").aer == 50
    aligned = list(model.align_all(PAIRS))
    file = write("links", "".join(f"{pair}\n" for pair in aligned))
    found = fairseq_align.score(aligned, GOLD)
    assert found == fairseq_align.score(str(file), str(GOLD))
    assert [str(found)] == cli("score", file, GOLD).lines


@pytest.mark.parametrize(
    ("links", "gold", "phrase"),
    [
        (["0-0"], ["0-0", "1-1"], "links has 1 lines but gold has 2"),
        (["0-0"], ["0p0"], "no sure links"),
        ("missing.links", GOLD, "links is no file"),
        ([[(0, 0)], [(0, -1)]], GOLD, r"pair 2: has \(0, -1\)"),
        (None, GOLD, "has None"),
    ],
)
def test_score_refuses_what_are_no_links(links, gold, phrase):
    with pytest.raises(InputError, match=phrase):
        fairseq_align.score(links, gold)


def test_symmetrize_takes_the_links_of_one_pair():
    forward, reverse = [(1, 1), (0, 0), (3, 2)], "0-0 1-2"
    assert fairseq_align.symmetrize(forward, reverse) == [(0, 0), (1, 1)]
    assert fairseq_align.symmetrize(forward, reverse, "intersection") == [(0, 0)]
    with pytest.raises(UsageError, match="no method 'ensemble'"):
        fairseq_align.symmetrize(forward, reverse, "ensemble")
    with pytest.raises(UsageError, match="where a link"):
        fairseq_align.symmetrize([forward], [reverse])


@pytest.mark.slow
def test_threads_load_at_once_and_the_exception_hook_stays():
    run(
        "import sys, fairseq_align; from concurrent.futures import ThreadPoolExecutor\n"
        "def work(path): return fairseq_align.load(path).align('the cat', 'le chat').links\n"
        f"paths = {[str(MODEL), str(FORMAT_2_MODEL), str(HMM_MODEL)]} * 2\n"
        "assert all(ThreadPoolExecutor(6).map(work, paths))\n"
        "assert sys.excepthook is sys.__excepthook__"
    )


@pytest.mark.slow
def test_it_trains_where_python_has_not_read_the_start_up_file(tmp_path):
    run(
        "import site; site.sethelper()\n"  # fairseq names this built-in, which -S leaves out
        f"import sys; sys.path += {[str(ROOT), sysconfig.get_path('purelib')]}\n"
        "import logging; logging.disable(logging.WARNING); import fairseq_align\n"
        f"model = fairseq_align.train({PAIRS}, {str(tmp_path / 'model')!r}, minutes=0.01)\n"
        "assert model.align('the cat', 'le chat').links and model.ensemble.networks",
        "-S",
    )
