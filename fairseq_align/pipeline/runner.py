"""Running both directions' ``fairseq-train`` side by side, and showing how far they are."""

import json
import logging
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from fairseq_align.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """It ends after `updates` or `seconds`, whichever is first, and then makes the file `done`.

    It has a process for each of `workers`, which are flags to add to its `arguments`.
    """

    name: str
    arguments: list[str]
    workers: list[list[str]]
    log: Path
    done: Path
    updates: int
    seconds: float


def run_jobs(jobs: list[Job]) -> None:
    # A process for each direction uses the cores better than threads within one.
    processes = sum(len(job.workers) for job in jobs)
    threads = max(torch.get_num_threads() // max(processes, 1), 1)
    with (
        logging_redirect_tqdm([logging.getLogger("fairseq_align")]),
        ThreadPoolExecutor(max(processes, 1)) as pool,
        ExitStack() as running,
    ):
        followers = []
        for position, job in enumerate(jobs):
            for rank, flags in enumerate(job.workers):
                arguments = [*job.arguments, *flags]
                command = shlex.join(["fairseq-train", *arguments])
                logger.info(f"Training {job.name}, with its log in {job.log}:\n  {command}")
                process = _start(arguments, threads, loopback=len(job.workers) > 1)
                running.callback(process.kill)
                progress = None if rank else _Progress(job, position)
                followers.append(pool.submit(_follow, job, process, progress))
        for follower in as_completed(followers):
            follower.result()


def _start(arguments: list[str], threads: int, loopback: bool) -> "subprocess.Popen[str]":
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "PYTHONUNBUFFERED": "1"}
    if loopback:  # workers on one machine have no need to listen to the network
        environment.setdefault("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    return subprocess.Popen(
        [sys.executable, "-m", "fairseq_align.pipeline.worker", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        encoding="utf-8",
        errors="replace",
    )


def _follow(job: Job, process: "subprocess.Popen[str]", progress: "_Progress | None") -> None:
    """Only a job's first worker has `progress`, and says when the job is done."""
    last = ""
    bar = progress.bar if progress else nullcontext()
    with process, job.log.open("a", encoding="utf-8", buffering=1) as log, bar:
        assert process.stdout is not None
        for line in process.stdout:
            log.write(line)
            if progress:
                progress.read(line)
            last = line.strip() or last
        process.wait()  # before stdin closes, which would end it early
    if process.returncode:
        cause = last if process.returncode > 0 else f"signal {-process.returncode}"
        raise InputError(f"training {job.name} stopped with {cause}. See {job.log}")
    if progress:
        job.done.touch()


class _Progress:
    def __init__(self, job: Job, position: int) -> None:
        self._job = job
        self._first: tuple[float, float] | None = None  # a time, and the share done by then
        self._left = "time left unknown"
        self.bar = tqdm(
            desc=job.name,
            total=1.0,
            position=position,
            disable=None,
            leave=False,
            bar_format="{percentage:3.0f}%|{bar:20}| {desc}{postfix}",
        )

    def read(self, line: str) -> None:
        """Follow a line such as ``time | INFO | valid | {...}``."""
        fields = line.split(" | ", 3)
        if len(fields) < 4 or not fields[3].startswith('{"epoch"'):
            return
        stats = json.loads(fields[3])
        if fields[2] == "train_inner":
            self._advance(int(stats["num_updates"]), float(stats["wall"]))
            self.bar.set_postfix_str(f"loss {stats.get('loss')}, {self._left}")
        elif "valid_loss" in stats:
            aer = f", AER {stats['valid_aer']}" if "valid_aer" in stats else ""
            logger.info(
                f"{self._job.name}: update {stats['valid_num_updates']}, "
                f"validation loss {stats['valid_loss']}{aer}; {self._left}"
            )

    def _advance(self, updates: int, seconds: float) -> None:
        job, now = self._job, time.monotonic()
        shares = (
            used / limit
            for used, limit in ((updates, job.updates), (seconds, job.seconds))
            if limit
        )
        self.bar.n = done = min(max(shares, default=0.0), 1.0)
        self._first = self._first or (now, done)
        if done > self._first[1]:
            left = (1 - done) * (now - self._first[0]) / (done - self._first[1])
            self._left = f"at most {tqdm.format_interval(left)} left"
