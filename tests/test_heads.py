"""The ``--read-`` options and ``probe``."""

import json

import numpy as np
import pytest
import torch
from fairseq.models.transformer import TransformerModel
from support.commands import TINY_NETWORK, TRAINING, cli, fairseq, printed
from support.networks import batch_of, build, training_data
from support.paths import CHECKPOINT, DATA, ENGLISH, FRENCH, GOLD, MODEL

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.generation.extraction import read_attention
from fairseq_align.links.choice import HeadChoice
from fairseq_align.text.merge_codes import MergeCodes
from fairseq_align.text.words import split_words

pytestmark = pytest.mark.slow

PLAIN = f"--arch transformer {TINY_NETWORK} --decoder-layers 3"


@pytest.mark.parametrize("norm", ["", "--decoder-normalize-before"])
@pytest.mark.parametrize(
    ("choice", "layers", "heads"),
    [
        (HeadChoice(), [2], 2),
        (HeadChoice(-2), [1], 2),
        (HeadChoice("all"), [0, 1, 2], 2),
        (HeadChoice(0, (0,)), [0], 1),
        (HeadChoice(1, "all", "input"), [1], 2),
    ],
)
def test_a_plain_transformer_gives_the_attention_that_stock_does(norm, choice, layers, heads):
    task, model, _ = build(norm, network=PLAIN)
    batch = batch_of(training_data(task))
    inputs = batch["net_input"]
    stock = [model.eval()(**inputs, alignment_layer=n, alignment_heads=heads) for n in layers]
    expected = torch.stack([extra["attn"][0] for _, extra in stock]).mean(0).detach()

    targets = [row[row.ne(task.tgt_dict.pad())][:-1] for row in batch["target"]]
    found = read_attention([model], inputs["src_tokens"], targets, choice=choice)
    first = choice.step == "input"
    for ours, theirs in zip(found, expected, strict=True):
        rows, columns = ours.shape
        np.testing.assert_allclose(ours, theirs[first : first + rows, -columns:], atol=1e-5)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    fairseq("train", DATA, f"-s en -t fr {PLAIN} {TRAINING} --max-update 1 --save-dir", folder)
    return folder / "checkpoint_last.pt"


def aer(write, *flags):
    links = write("links", cli("align", *flags, ENGLISH, FRENCH).out)
    return json.loads(cli("score --json", links, GOLD).out)["aer"]


def test_probes_flags_make_align_give_what_it_scored(plain, write):
    for model, view, choices in ((plain, "forward", 2 * 4 * 3), (MODEL, "both", None)):
        found = json.loads(cli("probe --json", model, ENGLISH, FRENCH, GOLD).out)[view]
        assert found["best"]["aer"] == min(cell["aer"] for cell in found["choices"])
        assert aer(write, model, found["best"]["flags"]) == found["best"]["aer"]
        assert len(found["choices"]) == choices or not choices
        for cell in found["choices"][1::11]:
            flags = "--read-layer {layer} --read-heads {head} --read-step {step}".format_map(cell)
            assert aer(write, model, flags) == pytest.approx(cell["aer"], abs=0.2)


def test_probe_finds_the_supervised_head_and_draws(write, tmp_path):
    plot = tmp_path / "probe.svg"
    table = cli("probe", MODEL, ENGLISH, FRENCH, GOLD, "--direction reverse --plot", plot).lines
    usual = aer(write, MODEL, "--direction reverse")
    assert table[-1].startswith(f"Best, reverse: AER {usual:.1f} with --direction reverse")
    assert "reverse, input step" in plot.read_text()


def test_fairseq_generate_takes_the_same_flags(plain, write):
    def links(flags):
        forced = "--score-reference --print-alignment --remove-bpe sentencepiece --num-workers 0"
        sentences = printed(fairseq("generate", DATA, "--path", plain, forced, flags))
        text = write("pairs", "".join(f"{s['S'][0]} ||| {s['H'][0]}\n" for s in sentences))
        assert cli("align", plain, text, flags).lines == [s["A"][0] for s in sentences]
        return sentences

    assert links("--read-layer 0 --read-heads 1 --read-step input") != links("")
    with pytest.raises(UsageError, match="Add --print-alignment"):
        fairseq("generate", DATA, "--path", plain, "--read-layer 0")

    hub = TransformerModel.from_pretrained(
        str(MODEL), str(plain), str(DATA), bpe="sentencepiece", user_dir="fairseq_align"
    )
    pair = "the cat sees a blue house", "le chat voit une maison bleue"
    found = hub.score(*pair, print_alignment="hard", read_layer=0, read_heads=[1])["alignment"]
    expected = cli("align --read-layer 0 --read-heads 1", plain, write("one", " ||| ".join(pair)))
    assert [" ".join(f"{i}-{j}" for i, j in found)] == expected.lines


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--read-layer 9", "--read-layer 9 does not exist"),
        ("--read-heads 0,9", "--read-heads 9 does not exist"),
        ("--read-heads one", "numbers from 0"),
    ],
)
def test_missing_heads_are_refused(flags, phrase):
    result = cli("align", CHECKPOINT, ENGLISH, FRENCH, "--data", DATA, flags)
    assert result.refused(phrase, status=2)


@pytest.mark.parametrize(
    "codes", ["#version: 0.2\nc a\nca t</w>\n", "\ufeffc a 9\r\nca t</w> 4\r\n", "c a\nca t\n\n"]
)
def test_merge_codes_of_subword_nmt_and_fastbpe(write, codes):
    splitter = MergeCodes(TextFile(str(write("codes", codes))))
    pieces = splitter.split(split_words("cat can"))
    assert pieces == (["cat", "ca@@", "n"], [0, 1, 1])
    assert splitter.join(pieces.tokens) == "cat can"


def test_broken_merge_codes_are_refused(write):
    codes = write("codes", "c a\nc a t\n")
    result = cli("align", CHECKPOINT, ENGLISH, FRENCH, "--data", DATA, "--bpe-codes", codes)
    assert result.refused(codes, "line 2")
