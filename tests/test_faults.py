"""Kills, full disks, closed pipes and files that are not what they should be."""

import os
import resource
import shutil
import signal
import subprocess

import pytest
from support.commands import cli, program, spawn, words
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, GOLD, lines

pytestmark = pytest.mark.slow

TEXT = ENGLISH, FRENCH
BRIEF = "-- --encoder-embed-dim 16 --max-update 20 --save-interval-updates 10"
BRIEF += " --validate-interval-updates 10"


def stopped(command, at, how=signal.SIGKILL):
    """Send a signal as soon as the command reports `at`. Return its status and its last output."""
    with subprocess.Popen(
        [program("fairseq-align"), *words(command)],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a runner may ignore it
    ) as process:
        assert any(at in line for line in process.stderr), f"it never said {at!r}"
        process.send_signal(how)
        rest = process.stderr.read()
    return process.returncode, rest


def with_room_for(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # so that a write fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    # Python does not notice a short write of bytecode, and the cut file would break later tests.
    return {"preexec_fn": limit, "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}}


@pytest.fixture(scope="module")
def survivor(tmp_path_factory):
    """A model whose training was stopped at every step, and the command that made it."""
    model = tmp_path_factory.mktemp("faults") / "model"
    command = "train", *TEXT, "--out", model, BRIEF
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(model.parent))  # a killed process cannot tidy up
        for step in ("Training the HMM", "Learning subwords", "Training en-fr"):
            stopped(command, step)
            assert not model.exists()
        interrupted = stopped(command, "update 10", signal.SIGINT)
        for step in ("Averaging", "Aligning the training text"):
            stopped(command, step)
    return model, command, interrupted


def test_train_resumes_after_a_kill_at_every_step(survivor):
    model, command, _ = survivor
    assert cli(*command).status == 0
    assert lines(model.with_suffix(".links")) == cli("align", model, *TEXT).lines
    assert not list(model.parent.rglob(".partial-*"))


def test_ctrl_c_says_how_to_resume(survivor):
    status, said = survivor[2]
    assert status == 130 and "to resume" in said and "Traceback" not in said


def test_a_truncated_checkpoint_is_named(survivor, tmp_path):
    model, command, _ = survivor
    work = shutil.copytree(model.with_suffix(".work"), tmp_path / "model.work")
    (work / "reverse.done").unlink()
    last = work / "reverse/checkpoint_last.pt"
    last.write_bytes(last.read_bytes()[:5000])
    result = cli(*(tmp_path / "model" if part == model else part for part in command))
    assert result.refused(last, "damaged", "Remove")


def test_a_full_disk_keeps_the_earlier_result(write):
    out = write("out", "earlier\n")
    result = spawn("fairseq-align", "convert", GOLD, "--out", out, **with_room_for(100))
    assert result.refused(out, "File too large")
    assert out.read_text() == "earlier\n" and list(out.parent.iterdir()) == [out]


def test_a_full_disk_leaves_no_half_made_folder(tmp_path):
    command = "prepare", *TEXT, "--labels", GOLD, "--out", tmp_path / "data"
    assert spawn("fairseq-align", *command, **with_room_for(2500)).refused("File too large")
    assert not any(tmp_path.iterdir())


def test_a_full_disk_stops_the_folder_and_not_its_resuming(survivor, tmp_path):
    model, command, _ = survivor
    shutil.copytree(model.with_suffix(".work"), tmp_path / "model.work")
    command = [tmp_path / "model" if part == model else part for part in command]
    assert spawn("fairseq-align", *command, **with_room_for(50_000)).refused("File too large")
    assert not (tmp_path / "model").exists()
    assert cli(*command).status == 0


def test_a_full_disk_while_the_hmm_learns_leaves_nothing(write, tmp_path):
    text = write("pairs", "".join(f"{'a b ' * 10}{n} ||| {'c d ' * 10}{n}\n" for n in range(300)))
    command = "train --no-networks", text, "--out", tmp_path / "model"
    assert spawn("fairseq-align", *command, **with_room_for(40_000)).refused("TMPDIR")
    assert list(tmp_path.iterdir()) == [text]


def test_a_closed_pipe_ends_quietly(write):
    many = write("many", GOLD.read_text() * 2000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([program("fairseq-align"), "convert", many], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


@pytest.mark.parametrize("line", ["x" * 10**7, "x y " * (10**7 // 4)], ids=["word", "words"])
def test_a_10_mb_line_costs_only_its_own_links(write, tmp_path, line):
    text = write("en", f"{line}\n{ENGLISH.read_text()}"), write("fr", f"z\n{FRENCH.read_text()}")
    found = cli("label", *text).lines
    assert len(found) == 21 and all(found[1:])
    result = cli("prepare", *text, "--out", tmp_path / "data")
    assert result.status == 0 and "line 1: left out" in result.err


@pytest.mark.parametrize(
    "command",
    [
        ("label", None, FRENCH),
        ("prepare --out x", *TEXT, "--train-gold", *TEXT, None),
        ("align", FORMAT_2_MODEL, ENGLISH, None),
        ("translate", FORMAT_2_MODEL, None),
        ("score", None, GOLD),
        ("lexicon", *TEXT, None),
    ],
)
def test_a_binary_file_is_named(command):
    binary = FORMAT_2_MODEL / "hmm.npz"
    assert cli(*(part or binary for part in command)).refused(binary, "line 1")
