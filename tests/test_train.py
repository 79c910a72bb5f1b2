"""``train``, on networks just large enough to learn the toy grammar."""

import json
import shutil
import subprocess
import time

import pytest
import torch
from support.commands import cli, program, words
from support.networks import parse
from support.paths import ENGLISH, FRENCH, GOLD, MODEL, lines
from toy_corpus import write_corpus

import fairseq_align
from fairseq_align.aligners.nmt.checkpoints import save_average
from fairseq_align.training.budget import training_seconds
from fairseq_align.training.checkpoints import best_checkpoints
from fairseq_align.training.presets import PRESETS, default_preset
from fairseq_align.training.workspace import Workspace

pytestmark = pytest.mark.slow

QUICK = "-- --encoder-embed-dim 32 --lr 1e-2 --warmup-updates 30 --max-tokens 400 --dropout 0"


def aer(links, gold):
    return json.loads(cli("score --json", links, gold).out)["aer"]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_corpus(folder, train=1000, test=50)
    return folder


@pytest.fixture(scope="module")
def command(toy):
    gold = [toy / f"test.{suffix}" for suffix in ("en", "fr", "gold")]
    flags = f"{QUICK} --max-update 250 --save-interval-updates 50"
    text = (toy / "train.en", toy / "train.fr")
    return ["train", *text, "--out", toy / "model", "--gold", *gold, flags]


@pytest.fixture(scope="module")
def resumed(toy, command):
    """The result of running the command again, after it was killed in the midst of training."""
    with subprocess.Popen([program("fairseq-align"), *words(command)]) as first:
        while not all(
            (toy / "model.work" / d / "checkpoint_last.pt").exists() for d in ("forward", "reverse")
        ):
            assert first.poll() is None
            time.sleep(0.05)
        first.kill()
    assert not (toy / "model").exists()
    return cli(*command)


def test_a_killed_run_resumes(toy, resumed):
    assert resumed.lines == [] and "Training the HMM" not in resumed.err
    assert "Loaded checkpoint" in (toy / "model.work/reverse.log").read_text()
    for shown in ("fairseq-train", "update 250", "AER", " left", "fairseq-align translate"):
        assert shown in resumed.err


def test_the_model_learns_the_grammars_links_and_moves(toy, resumed, tmp_path):
    assert aer(toy / "model.links", toy / "train.gold") < 10
    moved = shutil.copytree(toy / "model", tmp_path / "moved")
    cli("align", moved, toy / "test.en", toy / "test.fr", "--out", tmp_path / "links")
    assert aer(tmp_path / "links", toy / "test.gold") < 10
    assert fairseq_align.load(moved).translate("the cat sees a house").text.startswith("le chat")


def test_the_folder_holds_no_text_and_no_local_path(toy, resumed):
    for path in (toy / "model").iterdir():
        assert str(toy).encode() not in path.read_bytes()
        assert lines(toy / "train.en")[0].encode() not in path.read_bytes()


def test_a_finished_run_is_left_alone(toy, command, resumed):
    before = (toy / "model/forward.pt").stat().st_mtime_ns
    assert cli(*command).status == 0
    assert (toy / "model/forward.pt").stat().st_mtime_ns == before


def test_changed_input_or_settings_are_named(toy, command, resumed):
    changed = cli("train --minutes 3", *command[1:])
    assert changed.refused("--minutes (was not given)") and "the training text" not in changed.err
    assert cli("train", toy / "test.en", toy / "test.fr", *command[3:]).refused("the training text")
    assert (toy / "model.work/settings.json").exists()


def test_a_run_that_failed_before_any_checkpoint_may_change_its_settings(tmp_path):
    workspace = Workspace(tmp_path / "model")
    with pytest.raises(fairseq_align.InputError), workspace.claim({"flags": "bad"}):
        workspace.log("forward").touch()
        raise fairseq_align.InputError
    assert workspace.log("forward").exists()
    (tmp_path / ".partial-1-model").mkdir()
    with workspace.claim({"flags": "good"}):
        assert list(tmp_path.iterdir()) == [workspace.folder]


def test_a_run_keeps_its_preset_on_other_hardware(toy, command, resumed, monkeypatch):
    monkeypatch.setattr("fairseq_align.training.networks.default_preset", lambda *_: "big")
    (toy / "model").rename(toy / "first")
    assert "the tiny preset" in cli(*command).err


@pytest.mark.parametrize("flags", ["", "--no-networks"])
def test_two_runs_cannot_share_a_folder(tmp_path, flags):
    with Workspace(tmp_path / "model").locked():
        result = cli("train", ENGLISH, FRENCH, flags, "--out", tmp_path / "model")
    assert result.refused("another run") and not any(tmp_path.iterdir())


def test_fine_tuning_starts_from_the_model_and_keeps_to_the_minutes(tmp_path):
    gold = ("--gold", ENGLISH, FRENCH, GOLD, "--choose-by-gold")
    flags = ("--from", MODEL, "--labels", GOLD, *gold, "--minutes 0.05 --out", tmp_path / "tuned")
    result = cli("train", ENGLISH, FRENCH, *flags)
    assert result.status == 0 and "is too little" in result.err
    assert "cumulative_training_time" in (tmp_path / "tuned.work/forward.log").read_text()
    assert "checkpoint.best_aer" in result.err
    assert aer(tmp_path / "tuned.links", GOLD) < 5


def test_unspaced_text_trains_and_the_folder_remembers_to_tokenize(write, tmp_path):
    text = write("pairs.tsv", "I like the house.\t我喜欢房子。\nYou like cats!\t你喜欢猫！\n" * 20)
    result = cli("train --tokenize", text, "--out", tmp_path / "model", QUICK, "--max-update 110")
    assert result.status == 0 and "update 100" in result.err  # though every update ends an epoch
    model = fairseq_align.load(tmp_path / "model")
    there, back = model.translate("You like cats!"), model.translate("我喜欢房子。", reverse=True)
    assert (there.text, there.target_words) == ("你喜欢猫！", ["你", "喜欢", "猫", "！"])
    assert back.text == "I like the house."


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("-- --no-such-flag", "--no-such-flag"),
        ("-- --save-dir elsewhere", "--save-dir"),
        ("-- --alignment-layer 7", "--alignment-layer 7"),
        ("-- --encoder-embed-dim 50", "divisible"),
        ("-- --arch lstm", "lstm_align"),
        ("--labels none -- --alignment-lambda 1", "nothing to weigh"),
        ("--choose-by-gold", "needs --gold"),
        ("--device nowhere", "no device"),
    ],
)
def test_bad_usage_is_refused_and_leaves_nothing_behind(tmp_path, flags, phrase):
    result = cli("train", ENGLISH, FRENCH, "--labels", GOLD, "--out", tmp_path / "model", flags)
    assert result.refused(phrase, status=2)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", PRESETS)
def test_fairseq_accepts_every_preset(name):
    args = parse(
        "--criterion label_smoothed_cross_entropy_with_alignment",
        *PRESETS[name].flags(10**9, False),
    )
    paper = name in ("base", "big")
    assert (args.alignment_lambda, args.alignment_null) == ((0.05, False) if paper else (2, True))


def test_the_default_preset_follows_the_corpus_and_the_hardware():
    choices = [
        default_preset(pairs, gpu) for pairs in (3000, 200_000, 10**7) for gpu in (False, True)
    ]
    assert choices == ["tiny", "tiny", "small", "medium", "small", "base"]


def test_training_leaves_time_for_the_steps_after_it():
    assert training_seconds(10, spent=60, startup=5, labelling=100) == 426


def test_the_networks_get_half_of_the_minutes_however_slow_the_rest(caplog):
    assert training_seconds(14, spent=600, startup=20, labelling=500) == 7 * 60
    assert "about 26.1 minutes" in caplog.text


def test_only_checkpoints_near_the_best_are_averaged(tmp_path):
    state = torch.load(MODEL / "forward.pt")
    for score, value in (("2.0001", 1), ("2.0100", 3), ("2.5002", 100)):
        state["model"]["decoder.layers.0.fc1.bias"].fill_(value)
        torch.save(state, tmp_path / f"checkpoint.best_loss_{score}.pt")
    save_average(best_checkpoints(tmp_path, maximize=False), tmp_path / "mean")
    mean = torch.load(tmp_path / "mean")["model"]
    assert mean["decoder.layers.0.fc1.bias"].eq(2).all()
