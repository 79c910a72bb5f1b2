"""Opening a file that holds both sides, such as TMX, XLIFF, PO or CSV, as parallel text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import islice

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.columns import MOST_TITLE_ROWS, header_language
from fairseq_align.formats.interface import Adapter, Languages, is_pair_of
from fairseq_align.formats.suffixes import suffix_of
from fairseq_align.formats.table import Table
from fairseq_align.text.languages import language
from fairseq_align.text.markup import STRING, TEXT
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.results import Alignment
from fairseq_align.text.units import Unit, marked

# The adapter class for each suffix. Its module is imported only when a file needs it.
_ADAPTERS = {
    "tmx": "Tmx",
    **dict.fromkeys(("xlf", "xliff", "sdlxliff", "mqxliff", "mxliff"), "Xliff"),
    **dict.fromkeys(("po", "pot"), "Po"),
}
_TABLES = ("csv", "tsv", "tab", "txt")  # Excel saves a table with tabs as .txt


@dataclass(frozen=True)
class BilingualText(ParallelText):
    """Parallel text whose pairs are a file's `units` without their tags.

    Args:
        markup: whether to look for tags in every unit, even in one that looks like plain text.
        is_reviewed_only: see `reviewed`.
    """

    adapter: Adapter = field(kw_only=True)
    languages: Languages = field(kw_only=True)
    markup: bool = field(default=False, kw_only=True)
    is_reviewed_only: bool = field(default=False, kw_only=True)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return (marked(unit, "It gets no links").plain for unit in self.units())

    def count(self) -> int:
        """Count the units. This reads the whole file, so errors show before any work starts."""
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
        """Put the tags and ids back into the alignments of all the pairs."""
        for alignment, unit in zip(alignments, self.units(), strict=True):
            yield marked(unit, "It gets no links").retagged(alignment)

    def write(self, targets: Iterable[str | None], destination: str, is_new: bool = False) -> None:
        """Write the file with new targets, each marked for review. See `Adapter.write`."""
        self.adapter.write(self.languages, targets, destination, is_new)


def is_bilingual(path: str, tables: bool = False) -> bool:
    """Return whether a file's name says that it has both sides.

    Args:
        tables: whether CSV and TSV files count too.
    """
    return suffix_of(path) in _ADAPTERS or (tables and suffix_of(path) in ("csv", "tsv"))


def open_parallel(
    files: list[TextFile],
    named: Languages | None = None,
    likely: Languages | None = None,
    markup: bool = False,
    to_translate: bool = False,
) -> ParallelText:
    """Return the parallel text of two files, or of one file that has both sides.

    Args:
        named: the languages that the user asked for.
        likely: the languages to take if the file has them, such as those of a model.
        to_translate: whether the file may lack the target language.
    """
    if len(files) > 1:
        for file in files:
            if is_bilingual(file.path):
                raise UsageError(f"{file} has both sides, so give it alone in the place of SRC TGT")
        return ParallelText(*files)
    file = files[0]
    adapter = _adapter(file, named, likely)
    if adapter is None:
        return ParallelText(file)
    if file.is_stream:
        raise UsageError(f"{file} is read more than once, so it must be a file, not a pipe")
    languages = _choose_languages(adapter, named, likely, to_translate)
    if to_translate and likely and not named and _are_other_languages(languages, likely):
        ours, theirs = " and ".join(code or "any" for code in languages), " and ".join(likely)
        raise UsageError(f"{file} has {ours}, but the model has {theirs}")
    return BilingualText(file, adapter=adapter, languages=languages, markup=markup)


def _adapter(file: TextFile, named: Languages | None, likely: Languages | None) -> Adapter | None:
    """Return the adapter for a file, or None if each of its lines is a plain pair."""
    suffix = suffix_of(file.path)
    if name := _ADAPTERS.get(suffix):
        adapter: Adapter = getattr(import_module(f"{__package__}.{name.lower()}"), name)(file)
        return adapter
    if suffix not in _TABLES:
        return None
    table = Table(file, named or likely or ())
    if named and suffix in ("csv", "tsv"):
        return table
    if file.is_stream:
        return None
    head = [line for line in islice(file, MOST_TITLE_ROWS + 1) if line.strip()] or [""]
    if "|||" in head[0]:
        return None
    if suffix == "csv" and head[0].count("\t") != 1:
        return table
    return table if any("\t" in line for line in head) and table.has_header() else None


def _are_other_languages(languages: Languages, expected: Languages) -> bool:
    """Return whether both pairs name well-known languages, and these differ."""
    source, target = (header_language(name, expected) or "" for name in languages)
    if not all(header_language(name, expected) for name in languages + expected if name):
        return False
    return not is_pair_of((source, target), _without_regions(expected))


def _without_regions(languages: Languages) -> Languages:
    return language(languages[0]), language(languages[1])


def _choose_languages(
    adapter: Adapter, named: Languages | None, likely: Languages | None, to_translate: bool
) -> Languages:
    """Return the source and the target to read. The arguments are as in `open_parallel`."""
    own = adapter.languages()
    if named and named[0].lower() == named[1].lower():
        raise UsageError(f"--languages must be two, not {named[0]} twice")
    if named and adapter.has(own, named, to_translate):
        return named
    if likely and not named:
        general = _without_regions(likely)
        # Before adding fr-FR to a file, see whether it already has another variety of French.
        if adapter.has(own, likely, to_translate and likely == general):
            return likely
        if adapter.has(own, general, to_translate):
            return general
    has = f"{adapter.file} has {', '.join(filter(None, own)) or 'no languages'}"
    if named:
        raise UsageError(f"{has}, and so not both {named[0]} and {named[1]}. Change --languages")
    if not own:
        raise InputError(f"{adapter.file} has no translation units")
    if pair := adapter.only_pair(own):
        return pair
    raise UsageError(f"{has}. Choose the source and the target, as in --languages en de")
