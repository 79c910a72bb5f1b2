"""The interface that the adapter of each bilingual file format implements."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.text.languages import language, tag, varieties
from fairseq_align.text.markup import STRING, TEXT
from fairseq_align.text.units import Unit

Languages = tuple[str, str]

_TAG = regex.compile(
    r"</[A-Za-z][\w:.-]*+>|<(?![a-z]+://)[A-Za-z][^<>]*+(?<=/)>|<br>", regex.IGNORECASE
)


@dataclass(frozen=True)
class Adapter:
    """Reads `file` as a stream. A language that the file does not name is ``""``."""

    file: TextFile

    def languages(self) -> list[str]:
        """Return all the languages of the file, with its source language first."""
        raise NotImplementedError

    def has(self, own: list[str], wanted: Languages, to_translate: bool) -> bool:
        """Return whether the file can be read with the `wanted` source and target.

        Args:
            own: the result of `languages`.
            to_translate: whether the target language may be added to the file.
        """
        if len(own) == 2:
            return is_pair_of((own[0], own[1]), wanted) or is_pair_of((own[1], own[0]), wanted)
        return all(varieties(own, code) for code in wanted)

    def only_pair(self, own: list[str]) -> Languages | None:
        """Return the source and the target, if the file's `own` languages leave no choice."""
        # A file that was merged from several may have en-GB in some units, and en-US in others.
        for codes in (own, list(dict.fromkeys(map(language, filter(None, own))))):
            if len(codes) == 2:
                return codes[0], codes[1]
        return None

    def units(self, languages: Languages) -> Iterator[Unit]:
        """Yield each unit, with these languages as its source and its target."""
        raise NotImplementedError

    def write(
        self, languages: Languages, targets: Iterable[str | None], destination: str, is_new: bool
    ) -> None:
        """Write the file to `destination` with new targets, and mark each of them for review.

        Args:
            targets: one for each unit. None leaves the unit as it was.
            is_new: whether the targets are machine translations. Otherwise they are the file's
                own translations, with tags added.
        """
        raise UsageError(f"{self.file} cannot be written back. Use XLIFF, TMX, PO or plain text")

    def places(self, line: int, name: str | None) -> tuple[str, str]:
        """Return where the source and the target of a unit are, for messages."""
        place = f"{self.file}, line {line}"
        if name:
            place += f", unit {name[:60]!r}"
        return place, place


def is_pair_of(own: Languages, wanted: Languages) -> bool:
    """Return whether a file's `own` source and target are the `wanted` ones, in that order."""
    # en can stand for en-GB, but a file from en to en-GB is not one from en-GB to en.
    if all(own) and list(map(tag, own[::-1])) == list(map(tag, wanted)):
        return tag(own[0]) == tag(own[1])
    return all(not (a and b) or varieties([a], b) for a, b in zip(own, wanted, strict=True))


def syntax_of(source: str, target: str) -> str:
    """Return `STRING` if a side has HTML tags, and otherwise `TEXT`, where ``<`` is text."""
    return STRING if _TAG.search(source) or _TAG.search(target) else TEXT
