"""The start-up hook, the registries, and sharing checkpoints with stock fairseq."""

import json
import logging
import os
import subprocess
import sys
from argparse import Namespace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from fairseq import checkpoint_utils, criterions, models, tasks, utils
from fairseq.file_io import PathManager
from fairseq.logging import meters
from support.commands import (
    TINY_NETWORK,
    TRAINING,
    WITH_LINKS,
    cli,
    fairseq,
    logged,
    printed,
    spawn,
)
from support.networks import parse
from support.paths import CHECKPOINT, DATA, ENGLISH, FORMAT_3_MODEL, FRENCH, GOLD, MODEL, ROOT

from fairseq_align import patches
from fairseq_align.errors import InputError, UsageError
from fairseq_align.patches import functions
from fairseq_align.schedules import fitted

pytestmark = pytest.mark.slow

NETWORK = f"{TINY_NETWORK} {WITH_LINKS} {TRAINING} --no-epoch-checkpoints"
AS_STOCK = {**os.environ, "FAIRSEQ_ALIGN_STOCK": "1"}


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_the_hook_imports_nothing_until_fairseq_is_imported(tmp_path):
    code = "import sys; print([m for m in sys.modules if 'fairseq' in m[:8] or 'torch' in m])"
    assert python(code, cwd=tmp_path) == "['_fairseq_align_hook']"


@pytest.mark.parametrize("user_dir", ["fairseq_align", f"{ROOT}/fairseq_align/"])
def test_user_dir_takes_over_the_names_from_any_folder(user_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models.MODEL_REGISTRY["transformer_align"] = None
    patches.install.cache_clear()
    utils.import_user_module(Namespace(user_dir=user_dir))
    taken = [
        models.MODEL_REGISTRY["transformer_align"],
        models.ARCH_MODEL_REGISTRY["transformer_wmt_en_de_big_align"],
        criterions.CRITERION_REGISTRY["label_smoothed_cross_entropy_with_alignment"],
        tasks.TASK_REGISTRY["translation"],
    ]
    assert all(cls.__module__.startswith("fairseq_align.") for cls in taken)


def test_a_stock_checkpoint_resumes_here_and_ours_loads_in_stock(tmp_path):
    flags = (DATA, NETWORK, "--alignment-layer 1 --eval-bleu --save-dir", tmp_path)
    flags += ("--eval-bleu-args", """'{"beam": 1, "max_len_b": 3}'""", "--arch transformer_align")
    stock = spawn("fairseq-train", *flags, "--max-update 2", cwd=tmp_path)
    assert logged(stock.out, "train_num_updates") == [2], stock.err
    ours = spawn(
        "fairseq-train", *flags, "--max-update 3 --user-dir fairseq_align", cwd=tmp_path, fresh=True
    )
    assert "Warning" not in ours.err
    assert logged(ours.out, "train_num_updates") == [3], ours.err

    generate = (DATA, "--path", tmp_path / "checkpoint_last.pt", "--max-len-b 5 --batch-size 20")
    in_stock = spawn("fairseq-generate", *generate, cwd=tmp_path, env=AS_STOCK)
    translations = [sentence["H"] for sentence in printed(in_stock.out)]
    assert len(translations) == 20
    assert translations == [s["H"] for s in printed(fairseq("generate", *generate))]


def test_generate_prints_the_same_links_without_user_dir(tmp_path):
    flags = (
        DATA,
        "--score-reference --print-alignment --remove-bpe sentencepiece --path",
        CHECKPOINT,
    )
    without = spawn("fairseq-generate", *flags, "--num-workers 0", cwd=tmp_path)
    expected = [sentence["A"] for sentence in printed(fairseq("generate", *flags))]
    assert [sentence["A"] for sentence in printed(without.out)] == expected, without.err


LOADING = """import os, sys, torch
from fairseq.checkpoint_utils import load_model_ensemble
from fairseq.models.transformer import TransformerModel

checkpoint, data, folder = {paths}
def module_of(path):
    return type(load_model_ensemble([path], {{"data": data}})[0][0]).__module__

state = torch.load(checkpoint)
state["cfg"]["common"]["user_dir"] = None
del state["cfg"]["model"].alignment_readout
torch.save(state, "stock.pt")
modules = [module_of("stock.pt")]
os.environ["FAIRSEQ_ALIGN_STOCK"] = "1"
modules.append(module_of(checkpoint))
del os.environ["FAIRSEQ_ALIGN_STOCK"]
hub = TransformerModel.from_pretrained(folder, "forward.pt", bpe="sentencepiece")
found = hub.score("the blue house", targets="la maison bleue", print_alignment=True)
print(*modules, *(f"{{i}}-{{j}}" for i, j in found["alignment"]))
"""


def test_the_plugin_loads_by_itself_only_for_its_own_checkpoints(tmp_path, write):
    paths = [str(path) for path in (CHECKPOINT, DATA, FORMAT_3_MODEL)]
    stock, ours_as_stock, *links = python(LOADING.format(paths=paths), cwd=tmp_path).split()
    assert stock == ours_as_stock == "fairseq.models.transformer_align"
    pair = write("pair", "the blue house ||| la maison bleue\n")
    checkpoint = FORMAT_3_MODEL / "forward.pt"
    assert [" ".join(links)] == cli("align", checkpoint, pair, "--data", FORMAT_3_MODEL).lines


def test_stocks_fixed_layer_does_not_stop_a_shallow_checkpoint_from_loading(tmp_path):
    state = torch.load(CHECKPOINT)
    args = state["cfg"]["model"]
    args.alignment_layer = 4
    del args.alignment_readout, args.alignment_null
    torch.save(state, tmp_path / "stock.pt")
    assert len(cli("align", tmp_path / "stock.pt", ENGLISH, FRENCH, "--data", DATA).lines) == 20


def test_validate_needs_no_task():
    flags = "--user-dir fairseq_align --max-tokens 999 --log-format json --valid-subset train"
    done = spawn("fairseq-validate", DATA, "--path", CHECKPOINT, flags, "--num-workers 0")
    assert logged(done.out, "train_alignment_loss")[:1] > [0], done.err


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("", (True, False)), ("--left-pad-source False --left-pad-target True", (False, True))]
    + [("--left-pad-source --left-pad-target", (False, True))],
)
def test_padding_flags(flags, expected):
    args = parse(flags)
    assert (args.left_pad_source, args.left_pad_target) == expected


def test_gold_logs_the_aer_that_align_and_score_give(tmp_path, write, caplog):
    caplog.set_level(logging.INFO)
    flags = (DATA, NETWORK, "--arch transformer_align --max-update 2 --save-dir", tmp_path)
    with pytest.raises(UsageError, match="needs --gold"):
        fairseq("train", *flags, "--best-checkpoint-metric aer")
    fairseq("train", *flags, "--best-checkpoint-metric aer --gold", ENGLISH, FRENCH, GOLD)
    links = cli("align", tmp_path / "checkpoint_best.pt", ENGLISH, FRENCH).lines
    aer = json.loads(cli("score --json", write("links", "\n".join(links)), GOLD).lines[0])["aer"]
    assert logged(caplog.text, "valid_aer")[-1] == pytest.approx(aer, abs=0.01)


def test_gold_in_words_needs_the_subword_model(data, tmp_path):
    (data / "sentencepiece.bpe.model").unlink()
    flags = NETWORK, "--arch transformer_align --max-update 1 --save-dir", tmp_path
    with pytest.raises(UsageError, match="subword model has not been applied"):
        fairseq("train", data, *flags, "--gold", ENGLISH, FRENCH, GOLD)


def test_the_fitted_schedule_follows_the_nearer_limit_across_a_restart(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(fitted, "time", clock)

    def schedule():
        made = fitted.FittedSchedule(fitted.FittedScheduleConfig(None, 10, [2.0], 100, 1.0), None)
        made.optimizer = SimpleNamespace(set_lr=lambda rate: None)
        return made

    first = schedule()
    assert [first.step_update(n) for n in (4, 50, 100)] == pytest.approx([0.96, 1, 0])
    clock.now = 2700
    state = first.state_dict()
    clock.now = 50_000
    second = schedule()
    second.load_state_dict(state)
    assert second.step_update(50) == pytest.approx(0.5)


def test_fine_tuning_starts_its_own_clock(tmp_path):
    flags = (DATA, NETWORK, "--arch transformer_align --stop-time-hours 1 --save-dir")
    fairseq("train", *flags, tmp_path, "--max-update 1")
    state = torch.load(earlier := tmp_path / "checkpoint_last.pt")
    state["extra_state"]["previous_training_time"] = 7200
    torch.save(state, earlier)
    fairseq("train", *flags, tmp_path / "tuned", "--max-update 3 --finetune-from-model", earlier)
    tuned = torch.load(tmp_path / "tuned/checkpoint_last.pt")
    assert tuned["optimizer_history"][-1]["num_updates"] == 3


def test_the_fitted_schedule_keeps_back_updates_at_the_speed_so_far(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(fitted, "time", clock)
    schedule = fitted.FittedSchedule(fitted.FittedScheduleConfig(None, 1, [1.0], 0, 1.0, 100), None)
    schedule.optimizer = SimpleNamespace(set_lr=lambda rate: None)
    clock.now = 1620
    assert schedule.step_update(450) == pytest.approx(0.5)  # 100 more updates take 0.1 hours
    trainer = SimpleNamespace(lr_scheduler=schedule, get_num_updates=lambda: 6, cfg=Mock())
    functions.lr_step_update(trainer)
    assert trainer.cfg.optimization.stop_time_hours == 0.75


def test_hydra_trains_the_example_with_sizes_left_out(tmp_path):
    sizes = (f"+model.{name}" for name in ("encoder_embed_dim=16", "decoder_layers=2"))
    done = spawn(
        "fairseq-hydra-train",
        *("--config-dir", ROOT / "examples", "--config-name transformer_align", *sizes),
        f"task.data={DATA} task.source_lang=en task.target_lang=fr hydra.run.dir=.",
        "optimization.max_update=1 optimization.update_freq=[1] dataset.num_workers=0",
        cwd=tmp_path,
    )
    assert logged(done.out, "train_alignment_loss")[-1:] > [0], done.err
    checkpoint = tmp_path / "checkpoints/checkpoint_last.pt"
    links = cli("align", checkpoint, ENGLISH, FRENCH).lines
    assert cli("export", checkpoint, "--out", tmp_path / "model").status == 0
    assert cli("align", tmp_path / "model", ENGLISH, FRENCH).lines == links


def test_a_torch_from_a_container_or_without_torchscript_serves(tmp_path):
    code = (
        "import torch; torch.__version__ = type(torch.__version__)('2.8.0a0+git5228986');"
        "vars(torch.jit).pop('script', None); import fairseq_align;"
        f"print(fairseq_align.load({str(MODEL)!r}).align('the cat', 'le chat').links[-1])"
    )
    assert python(code, cwd=tmp_path) == "1-1"


def test_a_checkpoint_with_the_meters_of_an_old_fairseq_loads(tmp_path):
    state = torch.load(CHECKPOINT)
    kinds = meters.AverageMeter, meters.TimeMeter, meters.StopwatchMeter
    state["extra_state"]["train_meters"] = {kind.__name__: kind() for kind in kinds}
    torch.save(state, old := tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    old.write_bytes(old.read_bytes().replace(b"fairseq.logging.meters", b"fairseq.meters"))
    assert len(cli("align", old, ENGLISH, FRENCH, "--data", DATA).lines) == 20


def test_a_checkpoint_is_never_read_backwards():
    def links(*arguments):
        result = cli("align", CHECKPOINT, *arguments, "--format jsonl --data", DATA)
        assert result.status == 0, result.err
        return [{tuple(link) for link in json.loads(line)["links"]} for line in result.lines]

    right = links(ENGLISH, FRENCH)
    assert any(right) and links(ENGLISH, FRENCH, "--direction reverse") == right
    flipped = [{(j, i) for i, j in pair} for pair in right]
    assert links(FRENCH, ENGLISH, "--direction reverse") == links(FRENCH, ENGLISH) == flipped


def test_translate_refuses_a_network_that_never_learned(tmp_path):
    fairseq("train", DATA, NETWORK, "--arch transformer_align --max-update 1 --save-dir", tmp_path)
    assert cli("translate", tmp_path / "checkpoint_last.pt", ENGLISH).refused("never learned")


def test_hydra_shows_the_error_that_stopped_it(capsys):
    from hydra._internal.utils import run_and_report

    def run_job():  # hydra trims the traceback at a function of this name
        (lambda: 1 / 0)()

    with pytest.raises(SystemExit):
        run_and_report(run_job)
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_masking_works_with_todays_numpy():
    from fairseq.data import data_utils

    assert data_utils.compute_mask_indices((2, 50), None, 0.5, 5, no_overlap=True).any()


def test_checkpoints_may_hold_numpy_values_but_not_code(tmp_path):
    state = torch.load(CHECKPOINT)
    state["extra_state"]["bleu"] = [np.arange(4), np.float64(1)]
    torch.save(state, tmp_path / "data.pt")
    assert checkpoint_utils.load_checkpoint_to_cpu(str(tmp_path / "data.pt"))["model"]
    state["extra_state"]["code"] = print
    torch.save(state, tmp_path / "code.pt")
    assert cli("align", tmp_path / "code.pt", ENGLISH, FRENCH).refused("holds code")


def test_a_failed_copy_leaves_the_last_checkpoint_whole(write, monkeypatch):
    patches.install()
    new, last = write("new.pt", "new"), write("last.pt", "old")

    def interrupted(source, destination, overwrite):
        write(destination, "ne")
        raise InputError("interrupted")

    monkeypatch.setattr("fairseq_align.patches.checkpoints._stock_copy", interrupted)
    with pytest.raises(InputError):
        PathManager.copy(str(new), str(last), overwrite=True)
    assert last.read_text() == "old"
