"""Keeping the labels of an encoder that had a time limit, to write ``MODEL.links`` from them."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import line_writer
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import Link, PairLinks


def kept(labels: Iterable[PairLinks], path: Path) -> Iterator[PairLinks]:
    """Yield the `labels`. Once all are read, `path` has their confidences and kinds."""
    with line_writer(path) as write:
        for links in labels:
            rated = links.confidences.items()
            write(json.dumps([(*link, c, link in links.attachments) for link, c in rated]))
            yield links


def read_kept(path: Path, options: Symmetrization) -> Iterator[PairLinks]:
    """Yield the labels at the threshold and in the style that ``--gold`` may have chosen since."""
    for rows in map(json.loads, TextFile(str(path))):
        if options.function_words == "skip":  # only the links that were made have a known kind
            rows = [row for row in rows if row[2] >= DEFAULT_THRESHOLD and not row[3]]
        attachments = frozenset(Link(i, j) for i, j, _, is_attachment in rows if is_attachment)
        confidences = {Link(i, j): confidence for i, j, confidence, _ in rows}
        yield PairLinks(confidences=confidences, attachments=attachments).above(options.threshold)
