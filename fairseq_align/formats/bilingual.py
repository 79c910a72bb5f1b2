"""A file that holds both sides in a format of its own, as parallel text."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.interface import Adapter, Languages, is_pair_of
from fairseq_align.text.languages import coded_language, language
from fairseq_align.text.markup import STRING, TEXT
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.results import Alignment
from fairseq_align.text.units import Unit, marked

logger = logging.getLogger(__name__)

# The class for each suffix. Its module is imported only for a file of its own.
_ADAPTERS = {
    "tmx": "Tmx",
    **dict.fromkeys(("xlf", "xliff", "sdlxliff", "mqxliff", "mxliff"), "Xliff"),
    **dict.fromkeys(("po", "pot"), "Po"),
    **dict.fromkeys(("csv", "tsv"), "Table"),
}
_TABLES = ("csv", "tsv")


@dataclass(frozen=True)
class BilingualText(ParallelText):
    """Its pairs are the `units` without their tags. With `markup`, any unit may have tags."""

    adapter: Adapter = field(kw_only=True)
    languages: Languages = field(kw_only=True)
    markup: bool = field(default=False, kw_only=True)
    is_reviewed_only: bool = field(default=False, kw_only=True)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return (marked(unit, "It gets no links").plain for unit in self.units())

    def count(self) -> int:
        """Read it through, so that faults show before any work."""
        return sum(1 for _ in self.units())

    def reviewed(self) -> "BilingualText":
        """Return this text with an empty target in each unit that nobody has reviewed."""
        return replace(self, is_reviewed_only=True)

    def units(self) -> Iterator[Unit]:
        """Yield each unit with its tags and its id."""
        for unit in self.adapter.units(self.languages):
            if self.is_reviewed_only and unit.is_unreviewed:
                unit = unit._replace(target="")
            yield unit._replace(syntax=STRING) if self.markup and unit.syntax == TEXT else unit

    def retag(self, alignments: Iterable[Alignment]) -> Iterator[Alignment]:
        """Give the alignments of all its pairs their tags and ids."""
        for alignment, unit in zip(alignments, self.units(), strict=True):
            yield marked(unit, "It gets no links").retagged(alignment)

    def write(self, targets: Iterable[str | None], destination: str, is_new: bool = False) -> None:
        """As `Adapter.write`."""
        self.adapter.write(self.languages, targets, destination, is_new)


def is_bilingual(path: str, tables: bool = False) -> bool:
    """Whether its name says that it has both sides. Only with `tables` do CSV and TSV count."""
    return _suffix(path) in _ADAPTERS and (tables or _suffix(path) not in _TABLES)


def open_parallel(
    files: list[TextFile],
    named: Languages | None = None,
    likely: Languages | None = None,
    markup: bool = False,
    to_translate: bool = False,
) -> ParallelText:
    """Give the text of two files, or of one that has both sides.

    Args:
        named: the languages that the user asks for.
        likely: those to take if the file has them, such as a model's.
        to_translate: whether the file may lack the target language.
    """
    file, suffix = files[0], _suffix(files[0].path)
    for each in files if files[1:] else ():
        if is_bilingual(each.path):
            raise UsageError(f"{each} has both sides, so give it alone in the place of SRC TGT")
    if files[1:] or suffix not in _ADAPTERS or (not named and _has_no_header(file)):
        return ParallelText(*files)
    if file.is_stream:
        raise UsageError(f"{file} is read more than once, so it must be a file, not a pipe")
    name = _ADAPTERS[suffix]
    adapter = getattr(import_module(f"{__package__}.{name.lower()}"), name)(file)
    languages = _chosen(adapter, named, likely, to_translate)
    are_codes = likely and all(map(coded_language, filter(None, languages + likely)))
    if likely and are_codes and not is_pair_of(languages, _bare(likely)):
        pairs = " and ".join(code or "any" for code in languages), " and ".join(likely)
        if to_translate and not named:
            raise UsageError(f"{file} has {pairs[0]}, but the model has {pairs[1]}")
        logger.warning(f"{file} is read as {pairs[0]}, but the model has {pairs[1]}")
    return BilingualText(file, adapter=adapter, languages=languages, markup=markup)


def _bare(languages: Languages) -> Languages:
    return language(languages[0]), language(languages[1])


def _suffix(path: str) -> str:
    found = re.search(r"\.(\w+?)(\.(gz|xz|bz2|zst))?$", path.lower())
    return found[1] if found else ""


def _has_no_header(file: TextFile) -> bool:
    """Without ``--languages``, lines of ``source ||| target`` or with a tab are plain pairs."""
    if _suffix(file.path) != "csv" or file.is_stream:
        return _suffix(file.path) in _TABLES
    first = next((line for line in file if line.strip()), "")
    return "|||" in first or first.count("\t") == 1


def _chosen(
    adapter: Adapter, named: Languages | None, likely: Languages | None, to_translate: bool
) -> Languages:
    own = adapter.languages()
    if named and named[0].lower() == named[1].lower():
        raise UsageError(f"--languages must be two, not {named[0]} twice")
    for wanted in [named] if named else [likely, _bare(likely)] if likely else []:
        if adapter.has(own, wanted, to_translate and (bool(named) or wanted == _bare(wanted))):
            return wanted
    has = f"{adapter.file} has {', '.join(filter(None, own)) or 'no languages'}"
    if named:
        raise UsageError(f"{has}, and so not both {named[0]} and {named[1]}. Change --languages")
    if not own:
        raise InputError(f"{adapter.file} has no translation units")
    if pair := adapter.only_pair(own):
        return pair
    raise UsageError(f"{has}. Choose the source and the target, as in --languages en de")
