"""The one reader of users' links: any format and base in, checked 0-based links out."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from operator import not_
from typing import Protocol

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile, in_step
from fairseq_align.links.direction import warn_if_swapped
from fairseq_align.links.formats import Sentences, WrittenLink, read_sentences
from fairseq_align.links.link import Link, PairLinks

logger = logging.getLogger(__name__)

_SAMPLE_SENTENCES = 1000
_FEWEST_LINKS_TO_JUDGE, _FEWEST_FIRST_WORDS_TO_JUDGE = 5, 15


class Text(Protocol):
    """Parallel text, as far as checking links needs it."""

    def lengths(self) -> Iterable[tuple[int, int]]:
        """The number of source and of target words in each pair."""


@dataclass(frozen=True)
class LinkFile:
    """A file of links, and how to read it.

    Args:
        base: the index of a sentence's first word, or None to follow the format.
        flip: whether the file is in target-source order.
        base_flag: the option that sets `base`. With one, a file that looks 1-based is refused;
            without, it gets a warning.
        flip_flag: the option that sets `flip`, for messages.
        text: the sentences that the links must fit, if they are known.
    """

    file: TextFile
    base: int | None = None
    flip: bool = False
    base_flag: str | None = None
    flip_flag: str = "`fairseq-align convert --flip`"
    text: Text | None = None

    def __str__(self) -> str:
        return str(self.file)

    def __iter__(self) -> Iterator[PairLinks]:
        return map(pair_links, self._sentences() if self.text is None else self._fitted(self.text))

    def _fitted(self, text: Text) -> Sentences:
        for written, (sources, targets) in in_step(
            self._sentences(), text.lengths(), (self, text), (not_, lambda n: not any(n))
        ):
            for link in written:
                if link.source >= sources or link.target >= targets:
                    raise self._outside(link, written, sources, targets)
            yield written

    def _outside(
        self, link: WrittenLink, written: list[WrittenLink], sources: int, targets: int
    ) -> InputError:
        remedy = "Check that the links were made for this text, and with the same --tokenize"
        if all(w.target < sources and w.source < targets for w in written):
            remedy = f"The direction looks swapped: try {self.flip_flag}"
        elif self.base_flag and all(w.source <= sources and w.target <= targets for w in written):
            remedy += f", or try {self.base_flag} 1"
        return self.file.error(
            link.line,
            f"link {link.source}-{link.target} (counting from 0) is outside its pair, "
            f"which has {sources} source and {targets} target words. {remedy}",
        )

    def _sentences(self) -> Sentences:
        sentences, usual_base = read_sentences(self.file)
        base = usual_base if self.base is None else self.base
        if base is None:
            sentences, base = self._refuse_one_based(sentences), 0
        expects_null = usual_base == 1
        for written in sentences:
            kept = [w for w in written if min(w.source, w.target) >= base]
            if len(kept) < len(written) and not expects_null:
                logger.warning(
                    f"{self}, line {written[0].line}: in 1-based links, index 0 is NULL; "
                    "such links are left out"
                )
                expects_null = True
            if self.flip:
                kept = [w._replace(source=w.target, target=w.source) for w in kept]
            if base:
                kept = [w._replace(source=w.source - 1, target=w.target - 1) for w in kept]
            yield kept

    def _refuse_one_based(self, sentences: Sentences) -> Sentences:
        sample = []
        for written in islice(sentences, _SAMPLE_SENTENCES):
            sample.append(written)
            if any(w.source == w.target == 0 for w in written):
                return chain(sample, sentences)
        links = [(w.source, w.target) for written in sample for w in written]
        no_zero = len(links) >= _FEWEST_LINKS_TO_JUDGE and not any(0 in link for link in links)
        # In a 1-based file, zeros may still occur as links to NULL.
        if no_zero or links.count((1, 1)) >= _FEWEST_FIRST_WORDS_TO_JUDGE:
            cause = f"{self} looks 1-based: it has no {'index 0' if no_zero else 'link 0-0'}"
            if self.base_flag:
                raise InputError(f"{cause}. Pass {self.base_flag} 1, or {self.base_flag} 0 if not")
            logger.warning(f"{cause}. If it is, run it through `fairseq-align convert --base 1`")
        return chain(sample, sentences)


def require_same_length(first: LinkFile, second: LinkFile) -> None:
    """Read two files through, unless one is a stream, so that a fault shows before any output."""
    if not (first.file.is_stream or second.file.is_stream):
        (firsts, _), (seconds, _) = read_sentences(first.file), read_sentences(second.file)
        deque(in_step(firsts, seconds, (first, second), (not_, not_)), maxlen=0)


def paired_links(
    first: LinkFile, second: LinkFile, read: list[PairLinks] | None = None
) -> Iterator[tuple[PairLinks, PairLinks]]:
    """`read` is the content of `second`, if that is at hand."""
    pairs = in_step(
        first, read or second, (first, second), (PairLinks.is_empty, PairLinks.is_empty)
    )
    return warn_if_swapped(pairs, (first, second), second.flip_flag)


def pair_links(written: list[WrittenLink]) -> PairLinks:
    """Gather the links of one pair, whose indices count from 0."""
    sure = frozenset(Link(w.source, w.target) for w in written if w.sure)
    possible = frozenset(Link(w.source, w.target) for w in written if not w.sure)
    given = {Link(w.source, w.target): w.confidence for w in written if w.confidence is not None}
    return PairLinks(sure, possible - sure, given)
