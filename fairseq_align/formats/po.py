"""Gettext's PO and POT files. When one is written back, all that did not change keeps its bytes."""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import read_bytes
from fairseq_align.files.writing import write_bytes
from fairseq_align.formats.interface import Adapter, Languages, is_pair_of, syntax_of
from fairseq_align.formats.po_syntax import Entry, Parser, quoted
from fairseq_align.text.directives import GETTEXT, MessageFormat
from fairseq_align.text.languages import coded_language, language
from fairseq_align.text.plurals import PluralRule, language_rule, may_omit_count, parse_rule
from fairseq_align.text.units import Unit

logger = logging.getLogger(__name__)

_CHARSET = re.compile(r"(?<=charset=)[\w.:-]+")
_FIELD = re.compile(r"^([\w-]+):(.*)", re.MULTILINE)
_ASCII_SAMPLE = '\n"#\\ msgid 0'

_Change = tuple[int, int, str]  # offsets into the file's text, and what replaces that text


@dataclass(frozen=True)
class _Catalogue:
    """A parsed PO file. `messages` has neither the header nor the obsolete entries."""

    data: bytes
    text: str
    encoding: str
    header: Entry | None
    messages: list[Entry]

    @cached_property
    def fields(self) -> dict[str, str]:
        """The fields of the header, by their names."""
        text = self.header.targets[0].value if self.header else ""
        return {name: value.strip() for name, value in _FIELD.findall(text)}

    @cached_property
    def newline(self) -> str:
        """The line end that most of the file has."""
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    @cached_property
    def is_ascii(self) -> bool:
        """Whether its messages are all ASCII, so that they would mean the same in UTF-8."""
        texts = (
            text or ""
            for entry in self.messages
            for text in (entry.context, entry.singular, entry.plural, *_values(entry))
        )
        return self.data.isascii() and all(map(str.isascii, texts))


class Po(Adapter):
    """Each plural form is a unit. A unit's id is ``context|msgid[form]``, or the parts it has."""

    def languages(self) -> list[str]:
        """Return the languages in the header, which seldom names the source language."""
        fields = self._catalogue.fields
        return [fields.get("X-Source-Language", ""), fields.get("Language", "")]

    def units(self, languages: Languages) -> Iterator[Unit]:
        """Yield a unit for each message or plural form. Obsolete entries are left out."""
        is_in_order = self._is_in_order(languages)
        rule = self._plural_rule(languages[1] if is_in_order else languages[0])
        for entry in self._catalogue.messages:
            for name, source, target, message_format in _forms(entry, rule):
                is_fuzzy = "fuzzy" in entry.flags and bool(target)
                if not is_in_order:
                    source, target = target, source
                yield Unit(
                    source,
                    target,
                    self.places(entry.line, name),
                    syntax_of(source, target),
                    name,
                    is_open=not target,
                    state="fuzzy" if is_fuzzy else "",
                    is_unreviewed=is_fuzzy,
                    message_format=str(message_format),
                )

    def write(
        self, languages: Languages, targets: Iterable[str | None], destination: str, is_new: bool
    ) -> None:
        """Write the file with the new `targets`, and mark each changed entry as fuzzy."""
        if not self._is_in_order(languages):
            raise UsageError(
                f"{self.file} has {languages[0]} as its target. See --reverse and --languages"
            )
        catalogue, rule = self._catalogue, self._plural_rule(languages[1])
        encoding = "utf-8" if catalogue.is_ascii else catalogue.encoding
        targets = iter(targets)
        changes: list[_Change] = []
        for entry in catalogue.messages:
            old = [target for _, _, target, _ in _forms(entry, rule)]
            new = [text if (given := next(targets)) is None else given for text in old]
            if new != old and self._can_encode(entry, "".join(new), encoding):
                changes += _entry_changes(entry, new, catalogue.newline)
        next(targets, None)  # lets the caller's generator finish
        if changes:
            fields = _charset_field(catalogue, changes, encoding)
            if is_new:
                fields |= _language_fields(catalogue, languages[1], rule)
            changes = _header_changes(catalogue, fields) + changes
        write_bytes(_changed(catalogue, changes, encoding), destination)

    @cached_property
    def _catalogue(self) -> _Catalogue:
        data = read_bytes(self.file.path)
        if b"\0" in data[:4]:
            raise self.file.error(1, "gettext cannot read UTF-16. Save the file as UTF-8")
        if b"\r" in data and b"\n" not in data.rstrip():  # a comment would hide all that follows
            raise self.file.error(1, "the lines end in CR alone. Save it with LF or CRLF line ends")
        encoding = self._encoding(data)
        text = data.decode(encoding, "surrogateescape")
        entries = list(Parser(text, encoding, self.file.error))
        header = next((entry for entry in entries if entry.is_header), None)
        messages = [entry for entry in entries if entry.singular and not entry.is_obsolete]
        return _Catalogue(data, text, encoding, header, messages)

    def _encoding(self, data: bytes) -> str:
        """Return the encoding that the user or the header names. The default is UTF-8."""
        if self.file.encoding != "utf-8":
            return self.file.encoding
        text = data.decode("utf-8", "surrogateescape")
        try:
            entries = Parser(text, "utf-8", self.file.error, is_strict=False)
            header = next((entry.targets[0].value for entry in entries if entry.is_header), "")
        except InputError:  # in Shift JIS, the second byte of a character can be a backslash
            header = text
        return _codec(header) or "utf-8"

    def _is_in_order(self, languages: Languages) -> bool:
        """Return whether ``msgid`` is in the first of `languages`."""
        source, target = self.languages()
        if is_pair_of((source, target), languages):
            return True
        # By gettext's convention, a source language that the header does not name is English.
        if not source and languages[1] and language(languages[1]) != "en":
            raise UsageError(
                f"the translations in {self.file} are {target}, and nothing says that its sources "
                f'are {languages[1]}. If they are, add "X-Source-Language: {languages[1]}\\n" to '
                "its header. Otherwise choose another model, or other --languages"
            )
        return False

    def _plural_rule(self, target_language: str) -> PluralRule:
        """Return the header's rule, or else the one that the file's plural forms seem to follow."""
        catalogue = self._catalogue
        if rule := parse_rule(catalogue.fields.get("Plural-Forms", "")):
            return rule
        rule = language_rule(self.languages()[1] or target_language)
        filled = (e for e in catalogue.messages if e.plural is not None and any(_values(e)))
        if all(len(entry.targets) == len(rule.forms) for entry in filled):
            return rule
        return language_rule("en")  # which gettext follows where there is no rule

    def _can_encode(self, entry: Entry, text: str, encoding: str) -> bool:
        try:
            text.encode(encoding)
        except UnicodeEncodeError as error:
            logger.warning(
                f"{self.file}, line {entry.line}: this entry is left as it was, because the "
                f"file's charset has no {text[error.start]!r}. Convert it with msgconv -t UTF-8"
            )
            return False
        return True


def _values(entry: Entry) -> list[str]:
    return [field.value for field in entry.targets]


def _codec(header: str) -> str | None:
    """Return Python's name for the charset in `header`, if it names one that a PO file can have."""
    if found := _CHARSET.search(header):
        with suppress(LookupError, ValueError):
            if _ASCII_SAMPLE.encode(found[0]) == _ASCII_SAMPLE.encode():
                return codecs.lookup(found[0]).name
    return None


def _forms(entry: Entry, rule: PluralRule) -> Iterator[tuple[str, str, str, MessageFormat]]:
    """Yield the id, the source, the target and the format of each form of an entry."""
    name = entry.singular if entry.context is None else f"{entry.context}|{entry.singular}"
    flags = GETTEXT, *(flag for flag in entry.flags if flag.endswith("-format"))
    targets = _values(entry)
    if entry.plural is None:
        yield name, entry.singular, targets[0], MessageFormat(flags)
        return
    filled = max((n + 1 for n, target in enumerate(targets) if target), default=0)
    for n in range(max(len(rule.forms), filled)):
        numbers = rule.forms[n] if n < len(rule.forms) else ()
        source = entry.singular if _suits_singular(entry, numbers, flags) else entry.plural
        plural = entry.plural if may_omit_count(numbers) else ""
        target = targets[n] if n < len(targets) else ""
        yield f"{name}[{n}]", source, target, MessageFormat(flags, plural)


def _suits_singular(entry: Entry, numbers: tuple[int, ...], flags: tuple[str, ...]) -> bool:
    """Return whether ``msgid`` is the source of a plural form that is used for these `numbers`.

    Russian's first form is also used for 21, so "One file" cannot be its source, but "%d file" can.
    """
    if 1 not in numbers or {2, 5} <= set(numbers):
        return False
    plural = entry.plural or ""
    for syntax in MessageFormat(flags).syntaxes(plural):
        ours, theirs = (syntax.arguments(text).keys() for text in (entry.singular, plural))
        # Python's % fails if a value of its tuple is left over.
        is_tuple = "python-format" in flags and any(key.isdecimal() for key, _ in theirs)
        may_lack_some = may_omit_count(numbers) and not is_tuple
        if not (ours == theirs or (may_lack_some and ours < theirs)):
            return False
    return True


def _entry_changes(entry: Entry, targets: list[str], newline: str) -> Iterator[_Change]:
    """Yield the changes that give an entry these `targets`, and mark it as fuzzy."""
    if entry.last_flags is None:
        yield entry.start, entry.start, f"#, fuzzy{newline}"
    elif "fuzzy" not in entry.last_flags.value:
        yield entry.last_flags.start, entry.last_flags.start, " fuzzy,"
    end = entry.targets[-1].end
    for n, text in enumerate(targets):
        keyword = "msgstr" if entry.plural is None else f"msgstr[{n}]"
        field = f"{keyword} {quoted(text, newline)}"
        if n >= len(entry.targets):
            yield end, end, newline + field
        elif text != entry.targets[n].value:
            yield entry.targets[n].start, entry.targets[n].end, field
    if len(targets) < len(entry.targets):  # empty forms of a template, which the language lacks
        yield entry.targets[len(targets) - 1].end, end, ""


def _charset_field(catalogue: _Catalogue, changes: list[_Change], encoding: str) -> dict[str, str]:
    """Return a new ``Content-Type`` field, if the header's would be wrong for the changed file."""
    stated = _codec(catalogue.fields.get("Content-Type", ""))
    is_needed = not all(text.isascii() for _, _, text in changes)
    if encoding == "utf-8" and stated != "utf-8" and is_needed:
        return {"Content-Type": "text/plain; charset=UTF-8"}
    return {}


def _language_fields(catalogue: _Catalogue, code: str, rule: PluralRule) -> dict[str, str]:
    """Return the header fields that a template lacks, and that its translation needs."""
    stated, fields = catalogue.fields, {}
    if _codec(stated.get("Content-Type", "")) is None:
        fields["Content-Type"] = f"text/plain; charset={catalogue.encoding.upper()}"
    if not stated.get("Language") and coded_language(code):
        _, *varieties = re.split("[-_]", code)
        varieties = [part.upper() if len(part) == 2 else part.title() for part in varieties]
        fields["Language"] = "_".join([language(code), *varieties])
    has_plurals = any(entry.plural is not None for entry in catalogue.messages)
    needs_rule = has_plurals or "Language" in fields or "Plural-Forms" in stated
    if needs_rule and parse_rule(stated.get("Plural-Forms", "")) is None:
        fields["Plural-Forms"] = rule.header
    return fields


def _header_changes(catalogue: _Catalogue, fields: dict[str, str]) -> list[_Change]:
    """Return the changes that set these `fields` of the header, and leave the others as typed."""
    newline = catalogue.newline
    if not fields:
        return []
    if catalogue.header is None:
        start = int(catalogue.text.startswith("\ufeff"))
        lines = "".join(f"{name}: {value}\n" for name, value in fields.items())
        return [(start, start, f'msgid ""{newline}msgstr {quoted(lines, newline)}{newline * 2}')]
    value, start, end = catalogue.header.targets[0]
    text, added = catalogue.text[start:end], ""
    for name, new in fields.items():
        # A field may go on in the next string, and the header's last may have no line end.
        old = rf'(?:(?<=")|(?<=\\n)){name}:(?s:.*?)(?=\\n|"\Z)'
        text, count = re.subn(old, f"{name}: {new}", text, count=1)
        if not count:
            added += f'{newline}"{name}: {new}\\n"'
    if added and value and not value.endswith("\n"):
        text = text[:-1] + '\\n"'
    return [(start, end, text + added)]


def _changed(catalogue: _Catalogue, changes: list[_Change], encoding: str) -> bytes:
    """Return the bytes of the file after `changes`, which do not overlap."""
    parts: list[str] = []
    done = 0
    for start, end, text in sorted(changes, key=lambda change: change[:2]):
        parts += catalogue.text[done:start], text
        done = end
    lines = "".join([*parts, catalogue.text[done:]]).split("\n")
    # Some charsets have two codes for one character, so unchanged lines are not encoded again.
    old = dict(zip(catalogue.text.split("\n"), catalogue.data.split(b"\n"), strict=False))
    return b"\n".join(old.get(line) or line.encode(encoding, "surrogateescape") for line in lines)
