"""Statistical links from eflomal (Östling and Tiedemann, 2016). It is GPL: run as a program."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairseq_align.errors import InputError
from fairseq_align.files.progress import elapsed_time
from fairseq_align.files.reading import TextFile
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import Links
from fairseq_align.text.parallel import Corpus

logger = logging.getLogger(__name__)

MAX_WORDS = 1023


def eflomal_links(corpus: Corpus) -> Iterator[tuple[Links, Links]]:
    with TemporaryDirectory(prefix="fairseq-align-") as name:
        source, target, forward, reverse = (Path(name, part) for part in "stfr")
        sent = _write_word_ids(corpus, source, target)
        if any(sent):
            logger.info(f"Labelling {sum(sent):,} pairs with eflomal")
            _run("-s", source, "-t", target, "-f", forward, "-r", reverse)
        forwards, reverses = _read(forward), _read(reverse)
        for was_sent in sent:
            yield (next(forwards), next(reverses)) if was_sent else (frozenset(), frozenset())


def _read(path: Path) -> Iterator[Links]:
    for links in LinkFile(TextFile(str(path)), base=0):
        yield links.sure


def _write_word_ids(corpus: Corpus, source: Path, target: Path) -> list[bool]:
    """Write words as numbers, since eflomal splits at Unicode spaces. Say which pairs were kept."""
    ids: dict[str, int] = defaultdict(count().__next__)
    sent = []
    with source.open("w") as sources, target.open("w") as targets:
        for number, pair in enumerate(corpus, 1):
            if max(map(len, pair)) > MAX_WORDS:
                logger.warning(
                    f"{corpus}, line {number}: no links, as eflomal takes {MAX_WORDS} words at most"
                )
            sent.append(all(0 < len(sentence) <= MAX_WORDS for sentence in pair))
            if sent[-1]:
                for sentence, file in zip(pair, (sources, targets), strict=True):
                    file.write(" ".join([str(ids[_bare(word)]) for word in sentence.words]) + "\n")
    return sent


@lru_cache(1 << 16)
def _bare(word: str) -> str:
    """Count "House," and "house" as one word, as they would be in tokenised text."""
    word = unicodedata.normalize("NFC", word).casefold()
    punctuation = "".join(c for c in set(word) if unicodedata.category(c).startswith("P"))
    return word.strip(punctuation) or word


def _run(*arguments: str | Path) -> None:
    # Look beside this Python first: its environment may not be activated.
    program = shutil.which("eflomal-align", path=sysconfig.get_path("scripts"))
    program = program or shutil.which("eflomal-align")
    if program is None:
        raise InputError(f"eflomal is missing. Run: {sys.executable} -m pip install eflomal")
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([program, *arguments], start_new_session=True, **pipes) as process:
        try:
            with elapsed_time("eflomal"):
                output, _ = process.communicate()
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)  # its script has started a binary of its own
            raise
    if process.returncode:
        cause = output.strip().rpartition("\n")[2]
        raise InputError(f"eflomal failed with status {process.returncode}: {cause}")
