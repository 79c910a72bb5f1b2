"""The ensemble: its weights, its link classifier, its options, and a folder of format 2."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.commands import cli
from support.paths import ENGLISH, FORMAT_2, FORMAT_2_MODEL, FRENCH, GOLD, MODEL, lines

import fairseq_align
from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.aligners.classifier.features import SYMMETRIC, candidates
from fairseq_align.aligners.classifier.model import LinkClassifier, rated_links
from fairseq_align.aligners.defaults import DEFAULT_WEIGHTS
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.interface import Posteriors
from fairseq_align.text.words import split_words

CLASSIFIER = LinkClassifier.of(DEFAULT_WEIGHTS.classifier)
TEXT = ENGLISH, FRENCH
PAIRS = list(zip(*map(lines, TEXT), strict=True))


@pytest.fixture(scope="module")
def model():
    return fairseq_align.load(FORMAT_2_MODEL)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_2_MODEL, tmp_path / "model")


def links(*parts):
    return [set(line.split()) for line in cli(*parts).lines]


def test_features_as_worked_out_by_hand():
    matrices = np.array([[[0.9, 0.6], [0.1, 0.4]], [[0.7, 0.2], [0.0, 1.0]]])
    listed = candidates(matrices, (["a", "b"], ["c", "!"]))
    found = listed.features[listed.links.tolist().index([0, 1]), : len(SYMMETRIC)]
    logs = np.log([0.61, 0.21, 0.41, 0.81])
    assert found == pytest.approx([1, *logs, 0.8, 0, 0.7, 0.4, 1], abs=1e-6)


def test_the_usual_classifier_does_not_mind_which_side_is_the_source():
    matrices = np.random.default_rng(0).random((2, 4, 5)) ** 3
    pair = list("ab,d"), list("efgh.")
    there = CLASSIFIER.confidences(matrices, pair, 0)
    back = CLASSIFIER.confidences(matrices[::-1].swapaxes(1, 2), pair[::-1], 0)
    assert there == pytest.approx({(i, j): c for (j, i), c in back.items()})


def test_agreement_makes_a_link_sure_unless_it_joins_punctuation():
    found = CLASSIFIER.confidences(np.array([np.eye(2)] * 2), (["a", "."], ["b", "."]), 0.5)
    assert found.keys() == {(0, 0), (1, 1)} and found[0, 0] > 0.9 > found[1, 1]


@pytest.mark.parametrize(("names", "expected"), [([HMM], 1), ([HMM, ENCODER], 0.25)])
def test_the_weights_of_the_components_present_sum_to_one(names, expected):
    def aligner(value):
        return SimpleNamespace(
            can_join=False, posteriors=lambda pairs: [Posteriors(np.full((2, 1, 1), value))]
        )

    components = {name: aligner(float(name == HMM)) for name in names}
    ensemble = Ensemble(components, {HMM: 0.1, ENCODER: 0.3, "networks": 0.6})
    word, nothing = split_words("a"), split_words("")
    (found,), (empty,) = ensemble.mean([(word, word)]), ensemble.align([(word, nothing)])
    assert found.matrices == pytest.approx(np.full((2, 1, 1), expected)) and empty.is_empty()


def test_a_threshold_keeps_the_models_own_symmetrization():
    def aligned(flags):
        return cli("align", MODEL, *TEXT, "--format jsonl", flags)

    assert aligned("--threshold 0").lines == aligned("").lines
    assert aligned("--threshold 0 --symmetrize ensemble").lines != aligned("").lines
    strict = aligned("--threshold 0.9")
    assert strict.lines == aligned("--threshold 0.9 --symmetrize grow-diagonal").lines
    assert strict.lines != aligned("").lines and not strict.err


@pytest.mark.parametrize(
    ("flags", "name"), [("", "expected-align.jsonl"), ("--network-only", "expected-networks.jsonl")]
)
def test_format_2_keeps_its_links(folder, flags, name):
    found = map(json.loads, cli("align", folder, *TEXT, "--format jsonl", flags).lines)
    for new, old in zip(found, map(json.loads, lines(FORMAT_2 / name)), strict=True):
        assert new.pop("confidences") == pytest.approx(old.pop("confidences"), abs=2e-3)
        assert new == old


def test_format_2_keeps_its_translations():
    assert cli("translate", FORMAT_2_MODEL, ENGLISH).lines == lines(
        FORMAT_2 / "expected-translate.txt"
    )


@pytest.mark.parametrize("command", [("align", FORMAT_2_MODEL), ("align", MODEL), ("label",)])
def test_a_higher_threshold_keeps_just_the_surer_links(command):
    low = cli(*command, *TEXT, "--threshold 0.05 --format jsonl").lines
    expected = [
        {f"{i}-{j}" for (i, j), c in zip(r["links"], r["confidences"], strict=True) if c >= 0.9}
        for r in map(json.loads, low)
    ]
    assert links(*command, *TEXT, "--threshold 0.9") == expected
    assert 0 < sum(map(len, expected)) < sum(len(json.loads(line)["links"]) for line in low)


@pytest.mark.parametrize("command", [("align", *TEXT), ("translate", ENGLISH)])
def test_possible_marks_the_less_sure_links(command):
    def printed(flags):
        found = cli(command[0], FORMAT_2_MODEL, *command[1:], flags).lines
        return [line.rpartition("||| ")[2] for line in found]

    marked = printed("--possible --threshold 0.2")
    assert [line.replace("p", "-") for line in marked] == printed("--threshold 0.2") != marked
    sure = [" ".join(link for link in line.split() if "-" in link) for line in marked]
    assert sure == printed("--threshold 0.8")


def test_python_gives_what_the_commands_give(model):
    assert [str(model.align(*pair, threshold=0.2)) for pair in PAIRS] == cli(
        "align", FORMAT_2_MODEL, *TEXT, "--threshold 0.2"
    ).lines
    alone = fairseq_align.load(FORMAT_2_MODEL, network_only=True).align_all(PAIRS)
    assert list(map(str, alone)) == cli("align --network-only", FORMAT_2_MODEL, *TEXT).lines
    back = model.translate(PAIRS[0][1], reverse=True)
    assert back.links == sorted((j, i) for i, j in model.align(back.text, back.source).links)
    with pytest.raises(fairseq_align.UsageError, match="from 0 to 1"):
        model.align("a", "b", threshold=50)


@pytest.mark.parametrize(
    "flags", ["--symmetrize union", "--direction reverse", "--read-layer 0", ""]
)
def test_heuristics_and_chosen_heads_read_the_networks_alone(flags):
    checkpoints = f"{FORMAT_2_MODEL / 'forward.pt'}:{FORMAT_2_MODEL / 'reverse.pt'}"
    bare = links(
        "align", checkpoints, *TEXT, "--data", FORMAT_2_MODEL, flags or "--symmetrize ensemble"
    )
    assert links("align", FORMAT_2_MODEL, *TEXT, flags or "--network-only") == bare


def test_line_n_belongs_to_line_n(write):
    pair = " ||| ".join(PAIRS[0])
    text = write("pairs", f"\nthe |||\n{'cat ' * 5000}||| chat\n{pair}\n")
    assert cli("align", FORMAT_2_MODEL, text).lines == [
        "",
        "",
        "",
        cli("align", FORMAT_2_MODEL, *TEXT).lines[0],
    ]


@settings(max_examples=50)
@given(st.text(max_size=60), st.text(st.sampled_from("la .\u0301\u00a0\0\ud800"), max_size=60))
def test_any_text_gets_links_within_its_words(model, source, target):
    found = model.align(source, target, threshold=0)
    assert all(i < len(found.source_words) and j < len(found.target_words) for i, j in found.links)
    assert all(0 <= confidence <= 1 for confidence in found.confidences)


@pytest.mark.parametrize("name", ["hmm.npz", "judge.npz"])
def test_a_damaged_part_is_named_and_the_networks_do_without_it(folder, name):
    for damage in (
        lambda file: file.write_bytes(file.read_bytes()[:99]),
        lambda file: file.unlink(),
    ):
        damage(folder / name)
        assert cli("align", folder, *TEXT).refused(name, "Copy the folder again")
    assert cli("align --network-only", folder, *TEXT).status == 0


def test_the_hmms_directions_are_symmetrized_as_symmetrize_does(tmp_path):
    forward, reverse = tmp_path / "f", tmp_path / "r"
    flags = "--symmetrize union --forward-out", forward, "--reverse-out", reverse
    joined = cli("label", *TEXT, *flags).lines
    assert joined == cli("symmetrize --method union --no-flip-reverse", forward, reverse).lines
    for file, side in ((forward, 1), (reverse, 0)):
        words = [[link.split("-")[side] for link in line.split()] for line in lines(file)]
        assert all(len(row) == len(set(row)) > 0 for row in words)


@pytest.mark.parametrize(
    ("command", "phrase"),
    [
        (("label --aligner eflomal --symmetrize ensemble",), "no probabilities"),
        (("label --aligner ibm4 --encoder name",), "--encoder"),
        (("label --threshold 2",), "from 0 to 1"),
        (("prepare --out x --labels none --train-gold", *TEXT, GOLD), "learns no links"),
    ],
)
def test_bad_usage_is_refused(command, phrase):
    assert cli(*command, *TEXT).refused(phrase, status=2)


def test_empty_pairs_at_the_end_of_a_batch_shift_no_labels(write, monkeypatch):
    monkeypatch.setattr("fairseq_align.runtime.streaming.BATCH_LINES", 3)
    text = [f"{source} ||| {target}\n" for source, target in PAIRS]
    spaced = cli("label", write("spaced", "\n\n\n\n".join(text))).lines
    assert spaced[::5] == cli("label", write("plain", "".join(text))).lines


@pytest.mark.parametrize("far", [5, 4000])
def test_rated_links_are_rounded_and_cut_however_far_they_lie(far):
    links = np.array([[0, 1], [2, 2], [3, far], [far, 0]])
    found = rated_links(links, np.array([0.09996, 0.09994, 0.5, 1]), 0.1)
    assert found == {(0, 1): 0.1, (3, far): 0.5, (far, 0): 1}
    assert [link.target for link in found] == [1, far, 0]
