"""Aligning and translating with a process for each core."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from unittest import mock

import pytest
from support.commands import cli
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, HMM_MODEL, drop_checksums

from fairseq_align import load, read_pairs
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.apps import batches
from fairseq_align.errors import InputError
from fairseq_align.runtime import streaming
from fairseq_align.runtime.forking import in_forks
from fairseq_align.runtime.streaming import cores

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it never forks here"
)


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def check_forks(monkeypatch, *command):
    expected, forked = cli(*command).lines, []
    monkeypatch.setattr("fairseq_align.runtime.streaming.BATCH_LINES", 2)
    monkeypatch.setattr(batches, "BATCH_LINES", 2)
    monkeypatch.setattr(batches, "in_forks", lambda *args: forked.append(1) or in_forks(*args))
    assert cli(*command).lines == expected and forked
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("model", "flags"),
    [(FORMAT_2_MODEL, ""), (FORMAT_2_MODEL, "--markup --shard 2/2"), (HMM_MODEL, "")],
)
def test_forks_give_the_links_of_one_process(model, flags, monkeypatch):
    check_forks(monkeypatch, "align", model, ENGLISH, FRENCH, flags)


@pytest.mark.parametrize(
    "command",
    [
        ("check", HMM_MODEL, ENGLISH, FRENCH),
        ("check", HMM_MODEL, ENGLISH, FRENCH, "--format tsv"),
        ("lexicon", ENGLISH, FRENCH, HMM_MODEL),
        ("lexicon", ENGLISH, FRENCH, HMM_MODEL, "--markup"),
    ],
)
def test_forks_give_the_checks_and_the_dictionary_of_one_process(command, monkeypatch):
    check_forks(monkeypatch, *command)


@pytest.mark.parametrize("flags", ["", "--possible", "--format jsonl"])
def test_forks_give_the_labels_of_one_process(flags, write, tmp_path, monkeypatch):
    monkeypatch.setattr("fairseq_align.aligners.hmm.training._BATCH_CELLS", 100)
    sides = [write(path.name, f"\n{path.read_text()}") for path in (ENGLISH, FRENCH)]
    cli("label", *sides, "--reverse-out", tmp_path / "alone")
    check_forks(monkeypatch, "label", *sides, flags, "--reverse-out", tmp_path / "forked")
    assert (tmp_path / "forked").read_text() == (tmp_path / "alone").read_text()


def test_label_names_a_long_line_once_for_all_its_outputs(write, tmp_path):
    text = write("pairs", f"a ||| b\n{'a ' * 5000}||| b\n")
    assert cli("label", text, "--reverse-out", tmp_path / "out").err.count("line 2: no links") == 1


def test_a_mapped_function_runs_in_the_workers(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_LINES", 2)
    model, pairs = load(HMM_MODEL), read_pairs(ENGLISH, FRENCH)
    found = model.map_alignments(lambda pair: (pair, os.getpid()), pairs, all_cores=True)
    alignments, workers = zip(*found, strict=True)
    assert list(alignments) == list(model.align_all(pairs)) and os.getpid() not in workers


def test_forks_give_the_translations_of_one_process(write, monkeypatch):
    terms = "--terms", write("terms.tsv", "cat\tmatou\n")
    check_forks(monkeypatch, "translate", FORMAT_2_MODEL, ENGLISH, *terms)


@pytest.mark.slow
def test_forks_open_an_exported_model_or_say_why_not(tmp_path, monkeypatch):
    pytest.importorskip("ctranslate2")
    assert cli("export", FORMAT_2_MODEL, "--out", tmp_path).status == 0
    check_forks(monkeypatch, "translate", tmp_path, ENGLISH)
    (tmp_path / "model.bin").write_bytes(b"")
    drop_checksums(tmp_path)  # or its checksum would stop it before the forks
    assert cli("translate", tmp_path, ENGLISH).refused(tmp_path, "Export")


@pytest.mark.parametrize(("flags", "is_used"), [("", True), ("--direction forward", False)])
def test_the_hmm_is_loaded_before_forking_only_if_it_is_used(flags, is_used, monkeypatch):
    calls, matrices = [], Hmm.matrices
    monkeypatch.setattr(Hmm, "matrices", lambda *args: calls.append(1) or matrices(*args))
    monkeypatch.setattr(batches, "BATCH_LINES", 2)
    assert cli("align", FORMAT_2_MODEL, ENGLISH, FRENCH, flags).lines
    assert bool(calls) == is_used  # the forks' calls stay in them


def test_a_killed_worker_ends_align_with_one_message_and_no_result(monkeypatch, write):
    out, parent = write("links", "earlier\n"), os.getpid()
    monkeypatch.setattr("fairseq_align.apps.batches.cores", lambda: 2)
    monkeypatch.setattr("fairseq_align.apps.batches.BATCH_LINES", 2)

    def killed(*_):
        assert os.getpid() != parent
        os.kill(os.getpid(), signal.SIGKILL)

    monkeypatch.setattr("fairseq_align.apps.aligning.line_of_links", killed)
    assert cli("align", HMM_MODEL, ENGLISH, FRENCH, "--out", out).refused(
        "worker process was killed"
    )
    assert out.read_text() == "earlier\n"


def test_a_fork_counts_one_core():
    assert list(in_forks(lambda _: cores(), [0])) == [1] and cores() == 2


def test_the_cores_are_those_of_a_containers_quota(monkeypatch):
    quota = mock.mock_open(read_data="100000 100000")
    assert cores() == 2
    monkeypatch.setattr("os.path.exists", lambda path: path == "/sys/fs/cgroup/cpu.max")
    monkeypatch.setattr("loky.backend.context.open", quota, raising=False)
    monkeypatch.setattr(streaming, "_allowed_cores", streaming._allowed_cores.__wrapped__)
    assert cores() == 1


def test_results_keep_their_order_and_little_is_read_ahead():
    items = iter(range(100))
    results = in_forks(lambda n: time.sleep(0.2 * (n == 0)) or (n, os.getpid()), items)
    numbers, workers = zip(*(next(results) for _ in range(4)), strict=True)
    assert numbers == (0, 1, 2, 3) and os.getpid() not in workers and next(items) < 10
    results.close()
    assert not multiprocessing.active_children()


def test_a_workers_error_or_death_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_forks(lambda n: 1 / n, [1, 0, 2]))
    with pytest.raises(InputError, match="killed"):
        list(in_forks(lambda _: os.kill(os.getpid(), signal.SIGKILL), [1]))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_workers_end_with_their_parent(ending):
    script = (
        "import signal, time; from fairseq_align.runtime.forking import in_forks\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "for _ in in_forks(time.sleep, [0, 600, 600]): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.send_signal(ending)
        parent.communicate(timeout=60)  # which waits for all who hold its stdout
    assert parent.returncode == -ending
