"""The paper's statistical baseline: sil-thot trains IBM Model 1, an HMM, and Models 3 and 4."""

import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from fairseq_align.aligners.external.word_ids import links_by_line, write_word_ids
from fairseq_align.errors import missing_library
from fairseq_align.links.link import Links
from fairseq_align.runtime.programs import Program, run_together
from fairseq_align.runtime.streaming import cores
from fairseq_align.text.parallel import Corpus

MAX_WORDS = 200  # sil-thot's limit for all its models but IBM Model 1


def ibm4_links(corpus: Corpus) -> Iterator[tuple[Links, Links]]:
    """Yield each pair's forward and reverse links, both in source-target order."""
    if find_spec("thot") is None:
        raise missing_library("ibm4", "sil-thot")
    with TemporaryDirectory(prefix="fairseq-align-") as name:
        source, target, forward, reverse = (Path(name, part) for part in "stfr")
        sent = write_word_ids(corpus, source, target, "IBM 4", MAX_WORDS)
        if any(sent):
            _run([source, target, forward], [target, source, reverse])
        yield from links_by_line(sent, forward, reverse, flip_reverse=True)


def _run(*directions: list[Path]) -> None:
    """Train each direction in a process, since sil-thot cannot be interrupted in an iteration."""
    environment = {"OMP_NUM_THREADS": str(max(cores() // len(directions), 1)), **os.environ}
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(
        total=len(directions), bar_format=layout, disable=None, leave=False, smoothing=0
    ) as bar:

        def follow(lines: Iterator[str]) -> None:
            for line in lines:
                stage, is_progress, share = line.partition("\t")
                if is_progress:
                    bar.set_description_str(stage, refresh=False)
                    bar.update(min(float(share), len(directions) - bar.n))

        worker, fault = f"{__name__}_worker", "IBM 4 failed with {}".format
        run_together(
            [Program(worker, [*map(str, p)], environment, follow, fault) for p in directions]
        )
