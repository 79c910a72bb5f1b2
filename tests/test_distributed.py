"""Training with several CPU workers, in half precision, and on a chosen device."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
import torch
from fairseq.trainer import Trainer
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
from support.networks import parse
from support.paths import CHECKPOINT, DATA, ENGLISH, FRENCH, GOLD

from fairseq_align import patches
from fairseq_align.errors import InputError
from fairseq_align.generation import exported
from fairseq_align.patches import distributed
from fairseq_align.runtime import devices

pytestmark = pytest.mark.slow


def test_two_workers_resume_a_released_checkpoint_and_share_the_fitted_schedule(tmp_path):
    """The default --ddp-backend stops at the second update if it waits for unused weights."""
    before = torch.load(shutil.copy(CHECKPOINT, tmp_path / "checkpoint_last.pt"))
    end = before["optimizer_history"][-1]["num_updates"] + 4
    flags = (
        DATA,
        "--user-dir fairseq_align --arch transformer_align_small --encoder-embed-dim 32 "
        "--encoder-ffn-embed-dim 64 --encoder-layers 2 --decoder-layers 2 "
        "--share-all-embeddings --full-context-alignment "
        f"{WITH_LINKS} {TRAINING} --max-tokens 200 --no-epoch-checkpoints --reset-dataloader "
        f"--lr-scheduler fitted --max-update {end} --stop-time-hours 1 --cpu "
        "--distributed-world-size 2",
        *("--distributed-init-method", f"file://{tmp_path}/meeting", "--save-dir", tmp_path),
        *("--gold", ENGLISH, FRENCH, GOLD, "--distributed-rank"),
    )
    with subprocess.Popen([program("fairseq-train"), *words([*flags, "1"])]) as second:
        try:
            first = spawn("fairseq-train", *flags, "0", cwd=tmp_path, timeout=300)
        finally:
            second.kill()
    assert logged(first.out, "train_num_updates")[-1:] == [end], first.err
    assert logged(first.out, "train_lr")[-1] == 0 < logged(first.out, "valid_aer")[-1]
    after = torch.load(tmp_path / "checkpoint_last.pt")["last_optimizer_state"]["state"]
    steps = {n: state["step"] for n, state in before["last_optimizer_state"]["state"].items()}
    assert {n: state["step"] - 4 for n, state in after.items()} == steps


def test_bf16_trains_without_a_tpu_and_saves_tied_weights_once(tmp_path):
    network = f"--arch transformer_align {TINY_NETWORK} --alignment-refiner {WITH_LINKS} {TRAINING}"
    flags = "--share-all-embeddings --bf16 --cpu --max-update 2 --save-dir"
    fairseq("train", DATA, network, flags, tmp_path)
    weights = torch.load(tmp_path / "checkpoint_last.pt")["model"]
    tied = "encoder.embed_tokens", "decoder.embed_tokens", "decoder.output_projection"
    assert len({weights[f"{name}.weight"].data_ptr() for name in tied}) == 1
    weight = weights["decoder.layers.0.fc1.weight"]  # saved as float32
    assert torch.equal(weight, weight.bfloat16().float())
    assert all(weight.isfinite().all() for weight in weights.values())
    assert len(cli("align", tmp_path / "checkpoint_last.pt", ENGLISH, FRENCH).lines) == 20
    assert parse("--bf16 --tpu").tpu


def test_cpu_training_leaves_the_gpus_of_the_machine_alone(tmp_path, monkeypatch):
    def use_gpu(*args):
        raise AssertionError("a GPU was used")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name in ("current_device", "set_device", "get_rng_state", "_lazy_init"):
        monkeypatch.setattr(torch.cuda, name, use_gpu)
    network = f"--arch transformer_align {TINY_NETWORK} {WITH_LINKS} {TRAINING} --clip-norm 1"
    default_on_two_gpus = "--distributed-world-size 2"
    fairseq(
        "train", DATA, network, default_on_two_gpus, "--cpu --max-update 2 --save-dir", tmp_path
    )
    assert torch.load(tmp_path / "checkpoint_last.pt")["optimizer_history"][-1]["num_updates"] == 2
    assert torch.cuda.is_available()


@pytest.mark.parametrize(("cpu", "expected"), [(False, [1]), (True, [])])
def test_a_lone_worker_takes_the_gpu_that_it_is_given(cpu, expected, monkeypatch):
    patches.install()
    chosen = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    monkeypatch.setattr(distributed, "_stock_trainer_init", lambda *_: None)
    common, workers = SimpleNamespace(cpu=cpu, tpu=False), SimpleNamespace(device_id="1")
    Trainer(SimpleNamespace(common=common, distributed_training=workers))
    assert chosen == expected


def test_train_refuses_a_device_that_fairseq_cannot_use(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "choose_device", str)
    result = cli("train", ENGLISH, FRENCH, "--device mps --out", tmp_path / "model")
    assert result.refused("cannot train on mps", status=2)


def test_an_exported_model_asks_for_cublas_before_it_fails(tmp_path, monkeypatch):
    def missing(name):
        raise OSError(name)

    monkeypatch.setattr(exported, "ctypes", SimpleNamespace(CDLL=missing))
    with pytest.raises(InputError, match="needs cuBLAS 12"):
        exported.ExportedSearch(tmp_path, torch.device("cuda"), 100).best_translations([], 1)
