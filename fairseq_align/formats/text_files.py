"""The files of a parallel text, before a model has said which languages to take from them."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import BilingualText, open_parallel
from fairseq_align.formats.interface import Languages
from fairseq_align.formats.suffixes import language_suffix
from fairseq_align.text.languages import named_language
from fairseq_align.text.parallel import ParallelText

UNNAMED = ("src", "tgt")  # the languages of a model whose text did not name them
LANGUAGE_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)


@dataclass(frozen=True)
class TextFiles:
    """One file with both sides, or a file for each side. Iterating yields (source, target).

    Attributes:
        languages: the sides that the user has chosen from a bilingual file.
    """

    files: tuple[TextFile, ...]
    languages: Languages | None = None
    is_reviewed_only: bool = False

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self.open())

    def open(
        self,
        likely: Languages | None = None,
        markup: bool | None = None,
        to_translate: bool = False,
    ) -> ParallelText:
        """Choose the reader for these files. The arguments are those of `open_parallel`."""
        likely = None if likely == UNNAMED else likely
        text = open_parallel(list(self.files), self.languages, likely, bool(markup), to_translate)
        return (
            text.reviewed() if self.is_reviewed_only and isinstance(text, BilingualText) else text
        )

    def reviewed(self) -> "TextFiles":
        """Return the same files, in which a fuzzy or unreviewed translation reads as empty."""
        return replace(self, is_reviewed_only=True)


def read_pairs(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str] | None = None,
    *,
    languages: tuple[str, str] | None = None,
    encoding: str = "utf-8",
) -> TextFiles:
    """Name the files of a parallel text, for any function that takes sentence pairs.

    Args:
        source: a file with one sentence a line. Without `target`, it has both sides: it is TMX,
            XLIFF, PO, CSV or TSV, or has lines of ``source ||| target``. ``"-"`` is stdin.
        languages: the two languages, or columns, to take from a file that has more.
    """
    paths = [os.fspath(path) for path in (source, target) if path is not None]
    if paths == ["-", "-"]:
        raise UsageError("only one input can be stdin (-)")
    files = tuple(TextFile(path, encoding) for path in paths)
    return TextFiles(files, (languages[0], languages[1]) if languages else None)


def guess_languages(text: ParallelText) -> Languages | None:
    """Return the languages of a bilingual file, or those in names such as ``train.fr.gz``."""
    if isinstance(text, BilingualText):
        source, target = (named_language(code) or code.replace("-", "_") for code in text.languages)
        source = source or "en"  # gettext's messages are in English
    else:
        files = text.source, text.target or text.source
        source, target = (language_suffix(file.path) for file in files)
    if source == target or not (
        LANGUAGE_NAME.fullmatch(source) and LANGUAGE_NAME.fullmatch(target)
    ):
        return None
    return source, target
