"""Several workers, shards, and half precision."""

import math
import subprocess

import pytest
import torch
from support.commands import (
    TINY_NETWORK,
    TRAINING,
    WITH_LINKS,
    cli,
    fairseq,
    logged,
    program,
    spawn,
    words,
)
from support.paths import DATA, ENGLISH, FORMAT_2_MODEL, FORMAT_3_MODEL, FRENCH, GOLD, lines

pytestmark = pytest.mark.slow

NETWORK = (
    f"--arch transformer_align {TINY_NETWORK} {WITH_LINKS} {TRAINING} --full-context-alignment"
)


def weights(folder):
    saved = torch.load(folder / "checkpoint_last.pt")["model"]
    return {name: saved[name] for name in saved if name.endswith(("weight", "bias"))}


def test_two_workers_learn_what_one_does_though_a_batch_has_no_labels(write, tmp_path, monkeypatch):
    text = [write(path.name, "\n".join(lines(path)[:2])) for path in (ENGLISH, FRENCH)]
    labels = "--labels", write("labels", f"{lines(GOLD)[0]}\n\n")
    assert cli("prepare", *text, *labels, "--valid", *text, "--out", tmp_path / "bin").status == 0
    # Each update has both pairs, one to a batch. SGD would show a gradient of the wrong size.
    flags = (
        tmp_path / "bin",
        NETWORK.replace("adam --lr 1e-3", "sgd --lr 0.1"),
        "-s en -t fr --cpu --dropout 0 --alignment-lambda 1 --batch-size 1 --max-update 3",
        "--required-batch-size-multiple 1 --save-dir",
    )
    fairseq("train", *flags, tmp_path / "one", "--update-freq 2")
    fairseq("train", *flags, tmp_path / "plain", "--update-freq 2 --alignment-lambda 0")

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    shared = (
        *(*flags, tmp_path / "two", "--user-dir fairseq_align --distributed-world-size 2"),
        f"--distributed-backend gloo --distributed-init-method file://{tmp_path}/meeting",
        "--distributed-no-spawn --distributed-rank",
    )
    with subprocess.Popen([program("fairseq-train"), *words([*shared, "1"])]) as second:
        try:
            first = spawn("fairseq-train", *shared, "0", timeout=120)
        finally:
            second.kill()
    assert first.status == 0, first.err
    one, two, plain = (weights(tmp_path / name) for name in ("one", "two", "plain"))
    torch.testing.assert_close(two, one, atol=1e-5, rtol=1e-4)
    with pytest.raises(AssertionError):
        torch.testing.assert_close(plain, one, atol=1e-5, rtol=1e-4)


def test_train_gives_each_direction_to_all_its_workers(tmp_path):
    """Without labels, the loss has no use for the refiner, but DDP must still see it."""
    flags = "--labels none -- --max-tokens 60 --max-update 2 --distributed-world-size 2"
    result = cli(
        "train", ENGLISH, FRENCH, "--from", FORMAT_3_MODEL, "--out", tmp_path / "model", flags
    )
    assert result.status == 0, result.err
    for direction in ("forward", "reverse"):
        assert "training on 2 devices" in (tmp_path / f"model.work/{direction}.log").read_text()
    assert len(lines(tmp_path / "model.links")) == len(lines(ENGLISH))


def test_half_precision_gives_a_finite_falling_alignment_loss():
    half = "--cpu --memory-efficient-fp16 --fp16-init-scale 1 --no-save --disable-validation"
    flags = "--user-dir fairseq_align --alignment-lambda 1 --lr 1e-2 --max-update 40"
    log = spawn("fairseq-train", DATA, NETWORK, half, flags, "--log-interval 1").out
    losses = logged(log, "alignment_loss")
    assert all(map(math.isfinite, losses)) and sum(losses[-3:]) < 0.9 * sum(losses[:3])


@pytest.mark.parametrize(("shards", "flags"), [(3, ""), (2, "--markup --format jsonl")])
def test_shards_joined_are_the_whole(shards, flags):
    command = "align", FORMAT_2_MODEL, ENGLISH, FRENCH, flags
    parts = [cli(*command, f"--shard {n + 1}/{shards}").lines for n in range(shards)]
    whole = [line.partition("confidences")[0] for line in cli(*command).lines]
    assert [line.partition("confidences")[0] for part in parts for line in part] == whole
    assert max(map(len, parts)) - min(map(len, parts)) <= 1


def test_a_shard_warns_with_the_files_own_line_numbers(write):
    text = write("pairs", f"a ||| b\n{'cat ' * 5000}||| chat\n")
    assert "line 2 is left empty" in cli("align", FORMAT_2_MODEL, text, "--shard 2/2").err
    assert cli("align", FORMAT_2_MODEL, text, "--shard 1/3").lines == []
    assert cli("align", FORMAT_2_MODEL, text, "--shard 0/2").refused("from 1/N", status=2)
    assert cli("align", FORMAT_2_MODEL, "--shard 1/2").refused("not a pipe", status=2)
