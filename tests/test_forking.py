"""Aligning and translating with a process for each core."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time

import pytest
from support.commands import cli
from support.paths import ENGLISH, FRENCH, VOTING_MODEL

from fairseq_align.errors import InputError
from fairseq_align.files.forking import in_forks
from fairseq_align.files.streaming import cores
from fairseq_align.hmm.model import Hmm
from fairseq_align.pipeline import engine

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="it never forks here"
)


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def check_forks(monkeypatch, *command):
    expected, forked = cli(*command).lines, []
    monkeypatch.setattr("fairseq_align.files.streaming.BATCH_LINES", 2)
    monkeypatch.setattr(engine, "BATCH_LINES", 2)
    monkeypatch.setattr(engine, "in_forks", lambda *args: forked.append(1) or in_forks(*args))
    assert cli(*command).lines == expected and forked
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("flags", ["", "--markup --shard 2/2"])
def test_forks_give_the_links_of_one_process(flags, monkeypatch):
    check_forks(monkeypatch, "align", VOTING_MODEL, ENGLISH, FRENCH, flags)


def test_forks_give_the_translations_of_one_process(write, monkeypatch):
    terms = "--terms", write("terms.tsv", "cat\tmatou\n")
    check_forks(monkeypatch, "translate", VOTING_MODEL, ENGLISH, *terms)


def test_forks_open_an_exported_model_or_say_why_not(tmp_path, monkeypatch):
    pytest.importorskip("ctranslate2")
    assert cli("export", VOTING_MODEL, "--out", tmp_path).status == 0
    check_forks(monkeypatch, "translate", tmp_path, ENGLISH)
    (tmp_path / "model.bin").write_bytes(b"")
    assert cli("translate", tmp_path, ENGLISH).refused(tmp_path, "Export")


@pytest.mark.parametrize(("flags", "votes"), [("", True), ("--direction forward", False)])
def test_the_vote_is_loaded_before_forking_only_if_it_is_used(flags, votes, monkeypatch):
    heard, read = [], Hmm.read
    monkeypatch.setattr(Hmm, "read", lambda *args: heard.append(1) or read(*args))
    monkeypatch.setattr(engine, "BATCH_LINES", 2)
    assert cli("align", VOTING_MODEL, ENGLISH, FRENCH, flags).lines
    assert bool(heard) == votes  # what the forks hear stays in them


def test_a_fork_counts_one_core():
    assert list(in_forks(lambda _: cores(), [0])) == [1] and cores() == 2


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
        "import signal, time; from fairseq_align.files.forking import in_forks\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "for _ in in_forks(time.sleep, [0, 600, 600]): print(flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.send_signal(ending)
        parent.communicate(timeout=60)  # which waits for all who hold its stdout
    assert parent.returncode == -ending
