"""Links from eflomal (Östling and Tiedemann, 2016). It is GPL, so it runs as its own program."""

import os
import shutil
import signal
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairseq_align.aligners.external.word_ids import links_by_line, write_word_ids
from fairseq_align.errors import InputError, missing_library
from fairseq_align.files.progress import elapsed_time
from fairseq_align.links.link import Links
from fairseq_align.text.parallel import Corpus

MAX_WORDS = 1023


def eflomal_links(corpus: Corpus) -> Iterator[tuple[Links, Links]]:
    """Yield each pair's forward and reverse links, both in source-target order."""
    with TemporaryDirectory(prefix="fairseq-align-") as name:
        source, target, forward, reverse = (Path(name, part) for part in "stfr")
        sent = write_word_ids(corpus, source, target, "eflomal", MAX_WORDS)
        if any(sent):
            _run(name, "-s", source, "-t", target, "-f", forward, "-r", reverse)
        yield from links_by_line(sent, forward, reverse)


def _run(folder: str, *arguments: str | Path) -> None:
    """Run eflomal with its temporary files in `folder`, so that the caller can remove them."""
    # Look beside this Python first: its environment may not be activated.
    program = shutil.which("eflomal-align", path=sysconfig.get_path("scripts"))
    program = program or shutil.which("eflomal-align")
    if program is None:
        raise missing_library("this aligner", "eflomal")
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        [program, *arguments], env={**os.environ, "TMPDIR": folder}, start_new_session=True, **pipes
    ) as process:
        try:
            with elapsed_time("eflomal"):
                output, _ = process.communicate()
        except BaseException:
            if hasattr(os, "killpg"):  # eflomal's script starts a binary, which must stop too
                os.killpg(process.pid, signal.SIGTERM)
            process.kill()
            raise
    if process.returncode:
        cause = output.strip().rpartition("\n")[2]
        raise InputError(f"eflomal failed with status {process.returncode}: {cause}")
