"""Checking a file of links against the sentence pairs that it is for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from fairseq_align.links.link import WordPair
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.words import Pair, most_words, word_pair


@dataclass(frozen=True)
class _NamedPairs:
    name: str
    pairs: Iterable[Pair]

    def __str__(self) -> str:
        return self.name

    def lengths(self) -> Iterator[tuple[int, int]]:
        return ((most_words(source), most_words(target)) for source, target in self.pairs)

    def word_pairs(self) -> Iterator[WordPair]:
        return (word_pair(source, target) for source, target in self.pairs)


@dataclass(frozen=True)
class _SplitText:
    text: ParallelText

    def __iter__(self) -> Iterator[Pair]:
        return self.text.sentences()


def checked_against(file: LinkFile, pairs: Iterable[Pair], name: str) -> LinkFile:
    """Return `file`, set up so that reading it checks each link against `pairs`.

    Corrections are then found by their words, not by their line. Messages call the text `name`.
    """
    return replace(file, text=_NamedPairs(name, pairs))


def matched_by_words(file: LinkFile) -> LinkFile:
    """Return `file`, set up so that corrections are found by their words in its text, if any."""
    if isinstance(file.text, ParallelText):
        return checked_against(file, _SplitText(file.text), str(file.text))
    return file
