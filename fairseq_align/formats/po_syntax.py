"""The grammar of PO files, as GNU gettext reads them.

The parser notes where each part of an entry is, so that a writer can change that part alone.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fairseq_align.errors import InputError

_TOKEN = re.compile(
    r"""(?P<newline>\n) | (?: [ \t\r\f\v\ufeff] | \\\n )+
    | (?P<prefix> \#~\|? | \#\| )
    | (?P<comment> \# (?:\\\n|[^\n])* )
    | (?P<string> " [^"\\\n]* (?: \\[\s\S] [^"\\\n]* )* " )
    | (?P<keyword> msgstr \s* \[ \s* (?P<form>[0-9]{1,9}) \s* \] | [A-Za-z_]\w* )
    | (?P<other>.)""",
    re.VERBOSE | re.ASCII,
)
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9a-fA-F]+)+)|\\([\s\S])")
_LETTERS = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPED = str.maketrans({character: f"\\{letter}" for letter, character in _LETTERS.items()})
_UNDECODED = re.compile("[\udc80-\udcff]")


class Field(NamedTuple):
    """A keyword and its strings. `start` and `end` are offsets into the file's text."""

    value: str
    start: int
    end: int


@dataclass(frozen=True)
class Entry:
    """One message of a PO file.

    Args:
        line: the number of the line of its ``msgctxt`` or ``msgid``.
        start: the offset just after its comments, where a line of flags can be added.
        last_flags: its last line of flags after the ``#,``. Older versions of msgfmt read no other.
        targets: its ``msgstr``, or one field for each plural form.
    """

    line: int
    start: int
    flags: list[str]
    last_flags: Field | None
    context: str | None
    singular: str
    plural: str | None
    targets: list[Field]
    is_obsolete: bool

    @property
    def is_header(self) -> bool:
        """Whether this is the entry that describes the file."""
        return not (self.singular or self.is_obsolete) and self.context is None


class _Token(NamedTuple):
    kind: str
    text: str
    line: int
    start: int
    end: int
    prefix: str  # "#~" on the line of an obsolete entry, and "#|" on that of an earlier source
    prefix_start: int


def quoted(text: str, newline: str = "\n") -> str:
    """Write `text` as PO strings. Text of several lines gets one string for each line."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    if len(lines) != 1:
        lines.insert(0, "")
    return newline.join(f'"{line.translate(_ESCAPED)}"' for line in lines)


class Parser:
    """Yields the entries of a PO file, and raises an `InputError` at the first syntax error.

    Args:
        text: the file, decoded with ``errors="surrogateescape"``.
        encoding: the encoding of `text`, and so of the bytes that octal escapes stand for.
        error: makes the exception, from a line number and a cause.
        is_strict: whether to refuse a string that was not valid in `encoding`.
    """

    def __init__(
        self,
        text: str,
        encoding: str,
        error: Callable[[int, str], InputError],
        is_strict: bool = True,
    ) -> None:
        self._encoding, self._error, self._is_strict = encoding, error, is_strict
        self._tokens = self._tokenize(text)
        self._next = next(self._tokens)

    def __iter__(self) -> Iterator[Entry]:
        first_lines: dict[tuple[str, str | None, str], int] = {}
        domain = "messages"
        while True:
            flags, last_flags = self._comments()
            if self._next.kind == "end":
                return
            if self._next.text == "domain":
                domain = self._field().value
                continue
            entry = self._entry(flags, last_flags)
            key = domain, entry.context, entry.singular
            if key in first_lines:
                cause = f"this message is also at line {first_lines[key]}. Merge them with msguniq"
                raise self._error(entry.line, cause)
            first_lines[key] = entry.line
            yield entry

    def _tokenize(self, text: str) -> Iterator[_Token]:
        line, prefix, prefix_start = 1, "", 0
        for found in _TOKEN.finditer(text):
            kind = found.lastgroup
            if kind == "newline":
                prefix = ""
            elif kind == "prefix":
                prefix_start = prefix_start if prefix else found.start()
                prefix += found[0]
            elif found[0] == '"':
                raise self._error(line, "a string has no closing quotation mark. Add it")
            elif kind:
                name = f"msgstr[{int(found['form'])}]" if found["form"] else found[0]
                start = prefix_start if prefix else found.start()
                yield _Token(kind, name, line, *found.span(), prefix, start)
            line += found[0].count("\n")
        yield _Token("end", "", line, len(text), len(text), "", len(text))

    def _take(self) -> _Token:
        token, self._next = self._next, next(self._tokens)
        return token

    def _comments(self) -> tuple[list[str], Field | None]:
        """Skip the comments before an entry. Return its flags, and the last line of them."""
        flags, last_flags = [], None
        while self._next.kind == "comment":
            comment = self._take()
            if comment.text[1:2] in (",", "!"):
                flags += comment.text[2:].replace(",", " ").split()
                last_flags = Field(comment.text[2:], comment.start + 2, comment.end)
        return flags, last_flags

    def _entry(self, flags: list[str], last_flags: Field | None) -> Entry:
        start = self._next.prefix_start
        while "|" in self._next.prefix and self._next.text.startswith(("msgctxt", "msgid")):
            self._field()
        line, prefix = self._next.line, self._next.prefix
        context = self._optional("msgctxt", prefix)
        singular = self._optional("msgid", prefix)
        if singular is None:
            found = repr(self._next.text[:20]) if self._next.text else "the end of the file"
            raise self._error(self._next.line, f"expected msgid, not {found}. Check it with msgfmt")
        plural = self._optional("msgid_plural", prefix)
        targets: list[Field] = []
        if plural is None and self._is_next("msgstr", prefix):
            targets.append(self._field())
        while plural is not None and self._is_next(f"msgstr[{len(targets)}]", prefix):
            targets.append(self._field())
        if not targets:
            keyword = "msgstr" if plural is None else "msgstr[0]"
            raise self._error(line, f"this entry has no {keyword} after its source. Add one")
        is_obsolete = "~" in prefix
        return Entry(
            line, start, flags, last_flags, context, singular, plural, targets, is_obsolete
        )

    def _is_next(self, keyword: str, prefix: str) -> bool:
        return self._next.text == keyword and self._next.prefix == prefix and "|" not in prefix

    def _optional(self, keyword: str, prefix: str) -> str | None:
        return self._field().value if self._is_next(keyword, prefix) else None

    def _field(self) -> Field:
        keyword, strings = self._take(), []
        while self._next.kind == "string" and self._next.prefix == keyword.prefix:
            strings.append(self._take())
        if not strings:
            raise self._error(keyword.line, f"{keyword.text} has no string in quotation marks")
        # The bytes of one character may be escaped in two strings, so they are decoded last.
        value = "".join(map(self._unescaped, strings))
        if _UNDECODED.search(value):
            value = value.encode(self._encoding, "surrogateescape").decode(
                self._encoding, "replace"
            )
        return Field(value, keyword.start, strings[-1].end)

    def _unescaped(self, string: _Token) -> str:
        if self._is_strict and _UNDECODED.search(string.text):
            raise self._error(
                string.line,
                f"this is not {self._encoding} text. Correct the charset in the file's header",
            )

        def character(escape: re.Match[str]) -> str:
            if escape[1]:
                numbers = escape[1].split("\\")[1:]
                codes = (int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in numbers)
                return bytes(code % 256 for code in codes).decode("ascii", "surrogateescape")
            if escape[2] not in _LETTERS and escape[2] != "\n":
                cause = f"{escape[0].strip()} is not an escape. Write a backslash as \\\\"
                raise self._error(string.line, cause)
            return _LETTERS.get(escape[2], "")

        value = _ESCAPE.sub(character, string.text[1:-1]).partition("\0")[0]
        if "\x04" in value:
            raise self._error(string.line, "gettext forbids the character U+0004. Remove it")
        return value
