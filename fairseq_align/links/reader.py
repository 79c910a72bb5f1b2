"""The reader of users' links. It takes any format and base, and gives checked 0-based links."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import not_
from typing import Protocol, runtime_checkable

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile, in_step
from fairseq_align.links.corrections import Correction, Corrections
from fairseq_align.links.direction import in_same_order
from fairseq_align.links.formats import Gaps, Sentences, WrittenLink, WrittenPair, read_links
from fairseq_align.links.link import Link, PairLinks, WordPair

_SAMPLE_SENTENCES = 1000
_MIN_LINKS_TO_JUDGE, _MIN_FIRST_WORDS_TO_JUDGE = 5, 15


class Text(Protocol):
    """Parallel text, as far as it is needed to check that links fit it."""

    def lengths(self) -> Iterable[tuple[int, int]]:
        """Return the number of source words and of target words in each pair."""


@runtime_checkable
class TextWithWords(Text, Protocol):
    """Parallel text in which the pairs of a corrections file can be found by their words."""

    def word_pairs(self) -> Iterable[WordPair]:
        """Return the source words and the target words of each pair."""


@dataclass(frozen=True)
class LinkFile:
    """A file of links, and how to read it. Iterating over it gives the links of each pair.

    From a corrections file, only the pairs that are marked as done have links.

    Args:
        base: the index of a sentence's first word. With None, the format decides, and a file that
            looks 1-based is refused.
        flip: whether the file is in target-source order. With None, `paired_links` finds that out.
        base_flag: the option that sets `base`, for messages. If it ends in "=", it is an argument
            in Python.
        flip_flag: the option that sets `flip`, likewise.
        text: the sentences that the links must fit, if they are known.
        gaps: what a gap in the file's sentence numbers means, where the format leaves that open.
    """

    file: TextFile
    base: int | None = None
    flip: bool | None = None
    base_flag: str = "base="
    flip_flag: str = "`fairseq-align convert --flip`"
    text: Text | None = None
    gaps: Gaps | None = None

    def __str__(self) -> str:
        return str(self.file)

    def __iter__(self) -> Iterator[PairLinks]:
        content, format_base = self._read()
        if isinstance(content, Corrections):
            yield from self._done_pairs(content)
            return
        sentences = self._zero_based(content, format_base)
        if self.text is not None:
            sentences = self._fitted(sentences, self.text)
        for written in sentences:
            yield pair_links(written.links, written.reviewed, written.words)

    def _read(self) -> tuple[Sentences | Corrections, int | None]:
        # If closing a gap is wrong, the number of pairs will differ from that of the text.
        gaps = "close" if self.gaps is None and self.text is not None else self.gaps
        return read_links(self.file, gaps)

    def _done_pairs(self, corrections: Corrections) -> Iterator[PairLinks]:
        placed: Iterable[Correction | None]
        if isinstance(self.text, TextWithWords):
            placed = corrections.by_words(self.text.word_pairs(), self.text)
        else:
            placed = (p.flipped() if p and self.flip else p for p in corrections.by_line())
            if self.text is not None:
                placed = self._with_same_lengths(placed, self.text)
        for pair in placed:
            if pair and pair.done:
                yield replace(pair.links, reviewed=True, words=pair.words)
            else:
                yield PairLinks(reviewed=False)

    def _with_same_lengths(
        self, placed: Iterable[Correction | None], text: Text
    ) -> Iterator[Correction | None]:
        # `in_step` takes None for the end of a file, so each correction is wrapped in a list.
        wrapped = ([pair] for pair in placed)
        for [pair], lengths in in_step(wrapped, text.lengths(), (self, text), (not_, _no_words)):
            if pair and lengths != tuple(map(len, pair.words)):
                raise InputError(
                    f"{text}, line {pair.line}: this pair has other words than in {self}. Check "
                    "that the page was made for this text, and with the same --tokenize"
                )
            yield pair

    def _fitted(self, sentences: Sentences, text: Text) -> Sentences:
        paired = in_step(sentences, text.lengths(), (self, text), (_no_links, _no_words))
        for written, (sources, targets) in paired:
            for link in written.links:
                if link.source >= sources or link.target >= targets:
                    raise self._outside(link, written.links, sources, targets)
            yield written

    def _outside(
        self, link: WrittenLink, links: list[WrittenLink], sources: int, targets: int
    ) -> InputError:
        remedy = "Check that the links were made for this text, and with the same --tokenize"
        if all(w.target < sources and w.source < targets for w in links):
            remedy = f"The direction looks swapped: try {_switch(self.flip_flag, True)}"
        elif all(w.source <= sources and w.target <= targets for w in links):
            remedy += f". If they count from 1, pass {self._base_option(1)}"
        return self.file.error(
            link.line,
            f"link {link.source}-{link.target} (counting from 0) is outside its pair, "
            f"which has {sources} source and {targets} target words. {remedy}",
        )

    def _zero_based(self, sentences: Sentences, format_base: int | None) -> Sentences:
        """Apply the base and the order, and drop the links to NULL."""
        base = format_base if self.base is None else self.base
        if base is None:
            sentences = self._refuse_one_based(sentences)
        for written in sentences:
            if base:
                if format_base != 1:
                    self._refuse_zero_based(written.links)
                kept = [w for w in written.links if w.source and w.target]
                if written.links and not kept:  # someone has linked the pair's words to NULL
                    written = written._replace(reviewed=True)
                lowered = [w._replace(source=w.source - 1, target=w.target - 1) for w in kept]
                written = written._replace(links=lowered)
            yield written.flipped() if self.flip else written

    def _refuse_zero_based(self, links: list[WrittenLink]) -> None:
        """In 1-based links, 0-0 would link NULL to NULL. It can only stand alone, as a marker."""
        if len(links) > 1 and any(w.source == w.target == 0 for w in links):
            cause = f"the link 0-0 shows that this file counts from 0. Pass {self._base_option(0)}"
            raise self.file.error(links[0].line, cause)

    def _refuse_one_based(self, sentences: Sentences) -> Sentences:
        sample, links = [], []
        for written in islice(sentences, _SAMPLE_SENTENCES):
            sample.append(written)
            if any(w.source == w.target == 0 for w in written.links):
                return chain(sample, sentences)
            links += [(w.source, w.target) for w in written.links]
        no_zero = len(links) >= _MIN_LINKS_TO_JUDGE and not any(0 in link for link in links)
        # A 1-based file may still have zeros, as links to NULL.
        if no_zero or links.count((1, 1)) >= _MIN_FIRST_WORDS_TO_JUDGE:
            raise InputError(
                f"{self} looks 1-based: it has no {'index 0' if no_zero else 'link 0-0'}. "
                f"Pass {self._base_option(1)} if it counts from 1, or {self._base_option(0)} if not"
            )
        return chain(sample, sentences)

    def _base_option(self, base: int) -> str:
        separator = "" if self.base_flag.endswith("=") else " "
        return f"{self.base_flag}{separator}{base}"


def _switch(flag: str, value: bool) -> str:
    """Return how to turn an option of a command, or an argument in Python, on or off."""
    if flag.endswith("="):
        return f"{flag}{value}"
    return flag if value else flag.replace("--", "--no-", 1)


def _no_links(written: WrittenPair) -> bool:
    return not written.links


def _no_words(lengths: tuple[int, int]) -> bool:
    return not any(lengths)


def _is_blank_line(links: PairLinks) -> bool:
    # A corrections file states its number of lines, and a partner with fewer is for another text.
    return links.is_empty() and links.reviewed is None


def require_same_length(first: LinkFile, second: LinkFile) -> None:
    """Read two files through, unless one is a stream, so that a fault shows before any output."""
    if not (first.file.is_stream or second.file.is_stream):
        (firsts, _), (seconds, _) = first._read(), second._read()
        if not (isinstance(firsts, Corrections) or isinstance(seconds, Corrections)):
            deque(in_step(firsts, seconds, (first, second), (_no_links, _no_links)), maxlen=0)


def paired_links(
    first: LinkFile, second: LinkFile, already_read: list[PairLinks] | None = None
) -> Iterator[tuple[PairLinks, PairLinks]]:
    """Return each pair's links from both files, in the source-target order of `first`.

    Args:
        already_read: the content of `second`, if it is a stream that has been read.
    """
    names = first, second
    pairs = in_step(first, already_read or second, names, (_is_blank_line, _is_blank_line))
    if second.flip is not None:
        return pairs
    advice = (
        f"Pass {_switch(second.flip_flag, True)} if {second} is in target-source order, "
        f"or {_switch(second.flip_flag, False)} if not"
    )
    return in_same_order(pairs, names, advice)


def pair_links(
    written: list[WrittenLink], reviewed: bool | None = None, words: WordPair | None = None
) -> PairLinks:
    """Gather the links of one pair, whose indices count from 0."""
    sure = frozenset(Link(w.source, w.target) for w in written if w.sure)
    possible = frozenset(Link(w.source, w.target) for w in written if not w.sure)
    given = {Link(w.source, w.target): w.confidence for w in written if w.confidence is not None}
    return PairLinks(sure, possible - sure, given, reviewed, words)
