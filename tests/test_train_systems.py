"""``train`` for the paper's systems and the LSTMs."""

import json

import pytest
from support.commands import cli
from support.networks import parse
from support.paths import ENGLISH, FRENCH, GOLD, MODEL, lines

import fairseq_align
from fairseq_align.training.presets import PRESETS

pytestmark = pytest.mark.slow

BRIEF = "-- --encoder-embed-dim 16 --max-update 3"


def readout(model):
    return json.loads((model / "manifest.json").read_text())["components"]["networks"][
        "checkpoints"
    ][0]["readout"]


def test_self_training_learns_from_the_layer_average_of_a_plain_model(tmp_path):
    model, work = tmp_path / "model", tmp_path / "model.work"
    flags = f"{BRIEF} --no-full-context-alignment --alignment-lambda 0.05 --alignment-layer 1"
    assert cli("train", ENGLISH, FRENCH, "--labels self --out", model, flags).status == 0
    plain = {"layer": 0, "heads": 4, "step": "output", "full_context": False, "null": False}
    assert readout(work / "teacher") == {**plain, "refiner": False}
    assert readout(model) == {
        **plain,
        "layer": 1,
        "heads": 1,
        "step": "input",
        "null": True,
        "refiner": True,
    }
    assert '"train_alignment_loss": "0"' in (work / "teacher.work/forward.log").read_text()
    assert '"train_alignment_loss": "0"' not in (work / "forward.log").read_text()

    average = cli("align --read-layer -2", work / "teacher", ENGLISH, FRENCH)
    labels = ("--labels", work / "teacher.links", "--labels-base 0 --vocab-size 2000")
    cli("prepare", ENGLISH, FRENCH, *labels, "--out", tmp_path / "data")
    assert average.lines == lines(work / "teacher.links")
    name = "train.align.en-fr.bin"
    assert (tmp_path / "data" / name).read_bytes() == (work / "data-bin" / name).read_bytes()

    tuning = ("--from", work / "teacher", "--labels", GOLD, "--out", tmp_path / "tuned")
    assert cli("train", ENGLISH, FRENCH, *tuning, "-- --max-update 1").status == 0
    quick = {"layer": 0, "heads": 1, "step": "input", "full_context": True, "null": True}
    assert readout(tmp_path / "tuned") == {**quick, "refiner": False}


def test_a_fine_tuned_model_learns_from_its_own_links(tmp_path, write):
    text = write("quoted.en", "".join(f'"{line}"\n' for line in lines(ENGLISH))), FRENCH
    flags = ("--from", MODEL, "--labels self --out", tmp_path / "model", "-- --max-update 1")
    assert cli("train --tokenize", *text, *flags).status == 0
    own = cli("align --tokenize", MODEL, *text).lines
    assert lines(tmp_path / "model.work/teacher.links") == own


@pytest.mark.usefixtures("untrained_models_translate")
def test_an_lstm_trains_into_a_folder_and_fine_tunes(tmp_path):
    text, first, second = (ENGLISH, FRENCH, "--labels", GOLD), tmp_path / "a", tmp_path / "b"
    network = "--arch lstm_align --decoder-attention additive --encoder-hidden-size 8"
    assert cli("train", *text, "--out", first, BRIEF, network).status == 0
    assert cli("train", *text, "--from", first, "--out", second, "-- --max-update 1").status == 0
    assert cli("align", second, ENGLISH, FRENCH).lines == lines(tmp_path / "b.links")
    assert fairseq_align.load(second).translate("the cat", beam=1).source_words == ["the", "cat"]


def test_the_bottleneck_trains_without_links(tmp_path):
    command = ("train", ENGLISH, FRENCH, "--minutes 5 --out", tmp_path / "model")
    network = f"{BRIEF} --arch lstm_align --decoder-attention none"
    assert cli(*command, "--labels", GOLD, network).refused("no attention", status=2)
    result = cli(*command, network)
    assert result.status == 0 and "Labelling" not in result.err
    assert not (tmp_path / "model.links").exists()
    with pytest.raises(fairseq_align.UsageError, match="no attention"):
        fairseq_align.load(tmp_path / "model").align("the cat", "le chat")


@pytest.mark.parametrize(
    ("name", "width", "heads", "dropout", "rate"),
    [("base", 512, 8, 0.1, 3e-4), ("big", 1024, 16, 0.3, 1e-3)],
)
def test_presets_have_the_papers_settings(name, width, heads, dropout, rate):
    criterion = "--criterion label_smoothed_cross_entropy_with_alignment"
    args = vars(parse(criterion, *PRESETS[name].flags(1000, False), network=""))
    paper = {
        **dict.fromkeys(["encoder_layers", "decoder_layers"], 6),
        **dict.fromkeys(["encoder_embed_dim", "decoder_embed_dim"], width),
        **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], heads),
        **dict.fromkeys(["encoder_learned_pos", "decoder_learned_pos", "alignment_null"], False),
        "activation_fn": "relu",
        "dropout": dropout,
        "lr": [rate],
        "warmup_updates": 4000,
        "lr_scheduler": "inverse_sqrt",
        "best_checkpoint_metric": "loss",
        "max_update": 100_000,
        "alignment_layer": 4,
        "alignment_heads": 1,
        "alignment_lambda": 0.05,
    }
    assert {key: args[key] for key in paper} == paper
