"""The paper's statistical baseline, on sil-thot: IBM 1, HMM, IBM 3 and IBM 4 in turn."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from fairseq_align.errors import InputError, missing_library
from fairseq_align.files.streaming import cores
from fairseq_align.labels.word_ids import links_by_line, write_word_ids
from fairseq_align.links.symmetrize import Links
from fairseq_align.text.parallel import Corpus

MAX_WORDS = 200  # sil-thot's limit, from the HMM on


def ibm4_links(corpus: Corpus) -> Iterator[tuple[Links, Links]]:
    if find_spec("thot") is None:
        raise missing_library("ibm4", "sil-thot")
    with TemporaryDirectory(prefix="fairseq-align-") as name:
        source, target, forward, reverse = (Path(name, part) for part in "stfr")
        sent = write_word_ids(corpus, source, target, "IBM 4", MAX_WORDS)
        if any(sent):
            _run([source, target, forward], [target, source, reverse])
        yield from links_by_line(sent, forward, reverse, flip_reverse=True)


def _run(*directions: list[Path]) -> None:
    """Give each direction a process, since sil-thot cannot be interrupted within an iteration."""
    environment = {"OMP_NUM_THREADS": str(max(cores() // len(directions), 1)), **os.environ}
    shape = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with (
        tqdm(
            total=len(directions), bar_format=shape, disable=None, leave=False, smoothing=0
        ) as bar,
        ThreadPoolExecutor() as pool,
        ExitStack() as processes,
    ):
        followers = []
        for paths in directions:
            process = subprocess.Popen(
                [sys.executable, "-m", f"{__name__}_worker", *paths],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=environment,
                text=True,
            )
            processes.callback(process.kill)
            followers.append(pool.submit(_follow, process, bar))
        for follower in as_completed(followers):
            follower.result()


def _follow(process: "subprocess.Popen[str]", bar: Any) -> None:
    last = ""
    with process:
        for line in process.stdout or ():
            stage, is_progress, share = line.partition("\t")
            if is_progress:
                bar.set_description_str(stage, refresh=False)
                bar.update(min(float(share), bar.total - bar.n))
            else:
                last = line.strip() or last
    if process.returncode:
        raise InputError(f"IBM 4 failed with status {process.returncode}: {last or 'no message'}")
