"""Format directives, such as ``%s`` and ``{name}``, in the syntax of each programming language.

A PO entry names its syntax with a flag such as ``c-format``. Other text has no such flag, so its
directives are guessed from their shape.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex

GETTEXT = "gettext"  # a flag that every unit of a PO file has

Argument = tuple[str, str]  # the name or the position of a value, and its type

# The most common directives of many languages, in shapes that are rare in prose.
COMMON_DIRECTIVE = r"""\{{2,3} [^{}]{1,60} \}{2,3}
    | [$%\#]?\{ (?: [^\w{}\s]{0,3} [0-9A-Za-z_] [^{}\s]{0,60} | \w{1,30} )? \}
    | \{ \s? \$?\w+ (?: [,:] [^{}]{1,60} | \s++ )? \}
    | % (?: \#@\w+@ | [A-Za-z_]\w{2,30}%(?![sd%]) | <PRI\w{2,12}> ) | \d*%%
    | (?<!\d) % (?:\d+\$|\(\w+\)|\[\d+\])? [-+\#',]{0,2} (?:\d*|\*) (?:\.(?:\d+|\*))?
      (?:hh?|ll?|[zjtL])? (?: [sd@] | [iuoxXfeEgGcpnSrvq] (?![A-Za-z]{2}) )
    | (?<!\d) % L? (?:1\d|\d) (?!\d)"""
_UNNUMBERED = regex.compile(r"%(?!\d+\$|[({%[]|L?\d+$|\w+%|#@).+|\{(:.*)?\}|<.*")
_IN_AN_ADDRESS = r"(?<=[\w/=]) %(?:[2-9A-F][\dA-F]|[a-f]\d)(?!\$) \S* (*SKIP)(*FAIL)"

_STAR = r"(?P<star> \* (?:\d+\$|\[\d+\])? )"
_WIDTH = rf"(?:\d+|{_STAR})? (?: \. (?:{_STAR}|\d*) )?"
_FLOATS = dict.fromkeys("eEFgGaA", "f")
_SAME_TYPE = str.maketrans({"i": "d", "o": "u", "x": "u", "X": "u"} | _FLOATS)
_SAME_PYTHON_TYPE = str.maketrans(dict.fromkeys("iuoxX", "d") | _FLOATS | {"r": "s", "a": "s"})
# The parts of a date that each of strftime's directives shows.
_DATE_FIELDS = {
    letter: fields.split()
    for letters, fields in {
        "yYG": "year",
        "mbBh": "month",
        "de": "day",
        "aA": "weekday",
        "HIkl": "hour",
        "M": "minute",
        "S": "second",
        "xDF": "year month day",
        "R": "hour minute",
        "XTr": "hour minute second",
        "c": "year month day weekday hour minute second",
    }.items()
    for letter in letters
}
_DATE_DIRECTIVE = r"% [-_0^\#]? [EO]? (?P<type>[A-Za-z]) (?![A-Za-z]{2})"
_DATE_SIGN = regex.compile(r"(?<![\w%])%[-_]?[YyHIMbBAj](?![A-Za-z]{2})(?!\d)")


@dataclass(frozen=True, eq=False)
class Syntax:
    """How one family of programming languages writes its directives.

    Args:
        pattern: matches a directive or an escaped character. A directive has the group ``key``
            if it names or numbers its argument, and the group ``type`` if it takes a value.
        escapes: for each character that has a meaning outside directives, how to write it as text.
    """

    pattern: regex.Pattern[str]
    escapes: dict[str, str]

    def find(self, text: str) -> Iterator[regex.Match[str]]:
        """Yield the directives and the escaped characters of `text`."""
        return self.pattern.finditer(text)

    def is_ordered(self, directive: str) -> bool:
        """Return whether a directive takes the next argument, so that its place decides which."""
        if self is GUESSED:
            return _UNNUMBERED.fullmatch(directive) is not None
        found = self.pattern.fullmatch(directive)
        if not found or self is STRFTIME:
            return False
        if self is BRACES:
            return found["key"] == ""
        return found.groupdict().get("type") is not None and not found.groupdict().get("key")

    def strays(self, text: str) -> list[int]:
        """Return the positions of special characters that are in no directive, as in ``5 %``."""
        if not self.escapes:
            return []
        rest = self.pattern.sub(lambda found: " " * len(found[0]), text)
        return [n for n, character in enumerate(rest) if character in self.escapes]

    def arguments(self, text: str) -> dict[Argument, str]:
        """Return the values that the directives of `text` take, each with its first directive."""
        found: dict[Argument, str] = {}
        position = 0
        for match in self.find(text):
            groups, directive = match.groupdict(), match[0]
            if self is STRFTIME:
                found |= {(field, ""): directive for field in _DATE_FIELDS.get(match["type"], ())}
                continue
            if self is GUESSED:
                groups = _guessed_groups(directive)
            for star in match.captures("star") if "star" in groups else ():
                position += star == "*"
                found[star.strip("*$[]") or str(position), "d"] = directive
            key, kind = groups.get("key"), groups.get("type")
            if self is BRACES:  # "{0}" takes any type, and "{}" the next argument
                kind = None if key != "" else ""
            if not key and kind is None:
                continue
            if not key:
                position += 1
                key = str(position - (self is BRACES))
            elif self is OTHER_PRINTF and key.isdecimal():  # Go counts on from a stated position
                position = int(key[:9])
            same = _SAME_PYTHON_TYPE if self is PYTHON else _SAME_TYPE
            found.setdefault((key, (kind or "").translate(same)), directive)
        return found

    def mixes_styles(self, text: str) -> bool:
        """Return whether `text` numbers only some of its directives, which printf forbids."""
        if self is not C:
            return False
        return len({bool(found["key"]) for found in self.find(text) if found["type"]}) > 1


def _syntax(pattern: str, escapes: dict[str, str] | None = None) -> Syntax:
    return Syntax(regex.compile(pattern, regex.VERBOSE), escapes or {})


C = _syntax(
    rf"""%% | %(?P<key>m) | % (?:(?P<key>\d+)\$)? [-+\ \#0'I]* {_WIDTH}
    (?P<type> (?:hh|ll|[hlLqjzZt])? [diouxXeEfFgGaAcCsSpn@] | <PRI\w+> )""",
    {"%": "%%"},
)
PYTHON = _syntax(
    rf"""%% | % (?: \( (?P<key> (?:[^()]|\([^()]*\))* ) \) )? [-+\ \#0]* {_WIDTH} [hlL]?
    (?P<type>[diouxXeEfFgGcrsa])""",
    {"%": "%%"},
)
OTHER_PRINTF = _syntax(
    rf"""%[%<>'] | %(?P<key>\d+)% | %\{{(?P<key>\w+)\}} | %\|[^|]*\|(?P<type>)
    | % (?:(?P<key>\d+)[$:])? [-+\ \#0',]* (?:<(?P<key>\w+)>)? (?:\[(?P<key>\d+)\])? {_WIDTH}
      (?:\[(?P<key>\d+)\])? (?P<type> (?:[hlL]{{1,2}}(?=[diouxf])|q(?=[sDET]))? [A-Za-z] )""",
    {"%": "%%"},
)
BRACES = _syntax(
    r"\{\{ | \}\} | \{ (?P<key>[^{}!:,]*) (?: [!:,] (?:[^{}]|\{[^{}]*\})* )? \}",
    {"{": "{{", "}": "}}"},
)
PERL_BRACES = _syntax(r"\{ (?P<key>[A-Za-z_]\w*) \}")
SHELL = _syntax(r"(?a) \$ (?: (?P<key>[A-Za-z_]\w*) | \{ (?P<key>[A-Za-z_]\w*) \} )", {"$": ""})
QT = _syntax(r"% L? (?P<key>[0-9]{1,2}|n)")
LISP = _syntax(r"~ (?:[-+\d,:@\#vV]|'.)* (?: [%&~\n] | (?P<type>\S) )", {"~": "~~"})
_ARGUMENT = r"\{ \s*+ (?P<key>\w+) \s*+ (?: , (?:[^{}]|\{[^{}]*\})*+ )? \}"
# In Java, every apostrophe begins quoted text. In ICU, only one before a special character does.
JAVA = _syntax(rf"'' | '[^']+' | {_ARGUMENT}", {"'": "''", "{": "'{'", "}": "'}'"})
ICU_QUOTED = r"'' | ' [{}\#] (?:[^']|'')*+ '?"
_ICU = rf"{ICU_QUOTED} | {_ARGUMENT} | (?P<key>\{{\{{ [^{{}}]+ \}}\}})"  # the last is Angular's
ICU = _syntax(_ICU, {"{": "'{'", "}": "'}'"})
ICU_PLURAL = _syntax(rf"{_ICU} | (?P<key>\#)", ICU.escapes)  # in a branch, # is the number
STRFTIME = _syntax(_DATE_DIRECTIVE)
GUESSED = _syntax(f"{_IN_AN_ADDRESS} | {COMMON_DIRECTIVE}")

_BY_FLAG = {
    f"{name}-format": syntax
    for names, syntax in {
        "c objc": C,
        "python": PYTHON,
        "awk boost d elisp gcc-internal gfc-internal go java-printf javascript librep lua "
        "object-pascal perl php ruby tcl": OTHER_PRINTF,
        "python-brace csharp c++ rust": BRACES,
        "perl-brace": PERL_BRACES,
        "sh": SHELL,
        "qt qt-plural kde kde-kuit smalltalk ycp": QT,
        "lisp scheme": LISP,
        "java": JAVA,
        "icu icu-message": ICU,
    }.items()
    for name in names.split()
}


class MessageFormat(NamedTuple):
    """What a unit's file says about its directives. As a string, it is `Unit.message_format`.

    Args:
        flags: for a PO entry, `GETTEXT` and its format flags, such as "c-format".
        plural: the entry's ``msgid_plural``, but only in a plural form that is used for so few
            numbers that its translation may leave the number out. Otherwise it is empty.
    """

    flags: tuple[str, ...] = ()
    plural: str = ""

    @classmethod
    def parse(cls, text: str) -> "MessageFormat":
        """Undo ``str``."""
        flags, _, plural = text.partition("\n")
        return cls(tuple(flags.split()), plural)

    def __str__(self) -> str:
        flags = " ".join(self.flags)
        return f"{flags}\n{self.plural}" if self.plural else flags

    def syntaxes(self, source: str) -> list[Syntax]:
        """Return the syntax of each flag. Without a known flag, guess one from the `source`."""
        names = (flag.removeprefix("possible-") for flag in self.flags)
        if stated := [_BY_FLAG[name] for name in names if name in _BY_FLAG]:
            return list(dict.fromkeys(stated))
        is_date = _DATE_SIGN.search(source) and "%s" not in source and "://" not in source
        return [STRFTIME if is_date else GUESSED]


def _guessed_groups(directive: str) -> dict[str, str]:
    """Return the groups that a guessed directive would have. ``%2$s`` can then stand for ``%s``."""
    if directive.endswith("%%"):
        return {}
    if _UNNUMBERED.fullmatch(directive):
        return {"type": directive[1:]}
    if numbered := regex.fullmatch(r"%(\d+)\$(.*)", directive):
        return {"key": numbered[1], "type": numbered[2]}
    return {"key": "".join(directive.split())}
