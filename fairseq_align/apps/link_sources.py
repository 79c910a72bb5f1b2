"""Where a task that uses links gets them: from a model, or from a file."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from fairseq_align.apps.aligning import AlignOptions
from fairseq_align.apps.inputs import PairInput, Pairs, link_file
from fairseq_align.formats.text_files import UNNAMED
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.linked import alignments
from fairseq_align.text.results import Alignment, between_tokens
from fairseq_align.text.splitting import SAMPLE_LINES, Splitting

R = TypeVar("R")


class LinkSource(Protocol):
    """What a `Model` and `StoredLinks` have in common."""

    @property
    def languages(self) -> tuple[str, str]:
        """The languages to take from a bilingual file."""

    def align_all(self, pairs: Pairs, **options: Any) -> Iterator[Alignment]:
        """Yield each pair with its links. The options are those of `AlignOptions`."""

    def map_alignments(
        self, function: Callable[[Alignment], R], pairs: Pairs, **options: Any
    ) -> Iterator[R]:
        """Yield the result of `function` for each alignment of `align_all`."""


@dataclass(frozen=True)
class StoredLinks:
    """A file of links from any aligner.

    Attributes:
        text_name: what messages call a text that is not read from files here.
    """

    file: LinkFile
    text_name: str = "the text"
    languages: tuple[str, str] = UNNAMED

    def align_all(self, pairs: Pairs, **options: Any) -> Iterator[Alignment]:
        """Yield each pair with its line of links, or refuse links that do not fit it."""
        chosen = AlignOptions(**options)
        text = PairInput(pairs, markup=chosen.markup)
        every, untagged = text.read()
        sample = list(islice(remaining := iter(every), SAMPLE_LINES))
        text.require_no_tags(sample)
        splitting = Splitting(chosen.tokenize).for_text(sample)
        sentences = map(splitting.split_pair, chain(sample, remaining))
        found = alignments(sentences, self.file, text.names[0] if text.text else self.text_name)
        if chosen.split_punctuation:
            found = map(between_tokens, found)
        return untagged.retag(found) if untagged else found

    def map_alignments(
        self, function: Callable[[Alignment], R], pairs: Pairs, **options: Any
    ) -> Iterator[R]:
        """Yield the result of `function` for each alignment of `align_all`."""
        return map(function, self.align_all(pairs, **options))


def link_source(
    links: LinkSource | LinkFile | str | os.PathLike[str], text_name: str
) -> LinkSource:
    """Return a model as it is, and a reader for a file of links."""
    if isinstance(links, LinkFile | str | os.PathLike):
        return StoredLinks(link_file(links), text_name)
    return links
