"""Messages that choose among branches: ICU's plurals and selects, and Symfony's plurals."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import regex

from fairseq_align.text.directives import GUESSED, ICU, ICU_QUOTED, MessageFormat
from fairseq_align.text.words import Span

PLURAL, SELECT, SYMFONY, OTHER = "plural", "select", "symfony", "other"

_CHOICE = r"\{ \s*+ (?P<name>[^\s{},]++) \s*+ , \s*+ (?P<kind>plural|selectordinal|select) \s*+ ,"
_HAS_CHOICE = regex.compile(_CHOICE, regex.VERBOSE)
_TOKEN = regex.compile(
    rf"""{ICU_QUOTED} | {_CHOICE} (?: \s*+ offset: \s*+ \d+ )?
    | \{{ (?: [^{{}}] | \{{ [^{{}}]*+ \}} )*+ \}} | (?P<brace>[{{}}])""",
    regex.VERBOSE,
)
_KEY_OR_END = regex.compile(r"\s*+(?:(?P<key>[^\s{}]++)\s*+\{|\})")
_DEEPEST = 20
_BAR = regex.compile(r"\|\|(*SKIP)(*FAIL)|\{\{[^{}]*\}\}(*SKIP)(*FAIL)|\|")
# As in "{0} none|]0,Inf[ some". Laravel writes "[2,*]".
_INTERVAL = regex.compile(
    r"""\s* (?P<key> \{ \s* -?\d [\d\s,.-]* \}
    | [\[\]] \s* -?(?:Inf|\*|[\d.]+) \s*,\s* [-+]?(?:Inf|\*|[\d.]+) \s* [\[\]] ) \s*""",
    regex.VERBOSE,
)
_LABEL = regex.compile(r"\s*(?:(?:zero|one|two|few|many|other|some|more):\s+)?")
_COUNT = regex.compile(r"%count%|(?<!\w):count\b|\{\{?\s*(?:n|count|limit)\s*\}\}?")


class Branch(NamedTuple):
    """One branch of a choice. `start` and `end` are the offsets of its text in the whole message.

    Args:
        key: what selects it, such as "one", "=0" or "]1,Inf[", or else its number in Symfony.
        choices: the choices inside its text.
    """

    key: str
    start: int
    end: int
    choices: list["Choice"]


class Choice(NamedTuple):
    """A choice by the argument `name`. `start` and `end` are its offsets in the whole message."""

    name: str
    kind: str
    start: int
    end: int
    branches: list[Branch]

    def branch(self, key: str) -> Branch:
        """Return the branch with this key, or else the one that serves all other cases."""
        by_key = {branch.key: branch for branch in self.branches}
        return by_key.get(key) or by_key.get(OTHER) or self.branches[-1]


def has_choice(text: str) -> bool:
    """Return whether `text` has an ICU plural or select."""
    return _HAS_CHOICE.search(text) is not None


def find_choices(text: str, message_format: str = "") -> list[Choice]:
    """Return the outermost choices of a message.

    Raises:
        ValueError: if an ICU choice is broken. The message says how.
    """
    if not {GUESSED, ICU}.intersection(MessageFormat.parse(message_format).syntaxes(text)):
        return []
    if has_choice(text):
        return _icu_text(text, 0, 0)[0]
    choice = split_at_bars(text)
    return [choice] if len(choice.branches) > 1 and _is_symfony_plural(text, choice) else []


def split_at_bars(text: str) -> Choice:
    """Return `text` as a Symfony plural, with a branch for each of its parts."""
    ends = [*(bar.start() for bar in _BAR.finditer(text)), len(text)]
    branches, start = [], 0
    for number, end in enumerate(ends):
        interval = _INTERVAL.match(text, start, end)
        prefix = interval or _LABEL.match(text, start, end)
        assert prefix is not None
        key = "".join(interval["key"].split()) if interval else str(number)
        branches.append(Branch(key, prefix.end(), end, []))
        start = end + 1
    return Choice("", SYMFONY, 0, len(text), branches)


def _is_symfony_plural(text: str, choice: Choice) -> bool:
    """Tell a plural from other text with bars, such as "Home | Help" or "[-a|-b]"."""
    first, last = choice.branches[0], choice.branches[-1]
    has_intervals = not any(branch.key.isdecimal() for branch in choice.branches)
    if (has_intervals and first.key != "{0}") or _COUNT.search(text, last.start):
        return True
    if has_intervals:  # "{0} items | {1} users" has placeholders
        return " |" not in text
    # Two forms of one message have the same named placeholders, and mostly the same words.
    parts = text[first.start : first.end], text[last.start : last.end]
    names = [GUESSED.arguments(part).keys() for part in parts]
    words = [set(part.split()) for part in parts]
    is_alike = 2 * len(words[0] & words[1]) >= max(map(len, words)) > 1
    return bool(names[0]) and names[0] == names[1] and is_alike and "%s" not in text


def _icu_text(text: str, position: int, depth: int) -> tuple[list[Choice], int]:
    """Parse the rest of a message or branch. Return its choices and the offset of its end."""
    if depth > _DEEPEST:
        raise ValueError(f"its plurals and selects are nested more than {_DEEPEST} deep")
    choices: list[Choice] = []
    while token := _TOKEN.search(text, position):
        position = token.end()
        if token["brace"] == "}" and depth:
            return choices, token.start()
        if token["brace"]:
            raise ValueError(f"a {token['brace']} in its plural or select has no partner")
        if token["kind"]:
            choices.append(_icu_choice(text, token, depth))
            position = choices[-1].end
    if depth:
        raise ValueError("a branch of its plural or select is never closed")
    return choices, len(text)


def _icu_choice(text: str, opening: regex.Match[str], depth: int) -> Choice:
    branches, position = [], opening.end()
    while (found := _KEY_OR_END.match(text, position)) and found["key"]:
        inner, end = _icu_text(text, found.end(), depth + 1)
        branches.append(Branch(found["key"], found.end(), end, inner))
        position = end + 1
    if not (found and branches):
        raise ValueError(f"its {opening['kind']} is not a list of keys and branches in braces")
    return Choice(opening["name"], opening["kind"], opening.start(), found.end(), branches)


def selections(choices: list[Choice]) -> Iterator[dict[str, str]]:
    """Yield, for each branch, the key that each argument must have for that branch to be shown."""
    for choice in choices:
        for branch in choice.branches:
            for inner in list(selections(branch.choices)) or [{}]:
                yield {choice.name: branch.key} | inner


def shown_parts(
    span: Span, choices: list[Choice], selection: Mapping[str, str], number: str = ""
) -> Iterator[tuple[Span, str]]:
    """Yield the parts of a message that are shown for a `selection`.

    Each comes with the name of the argument that ``#`` stands for there, which may be empty.
    """
    start, end = span
    for choice in choices:
        yield (start, choice.start), number
        branch = choice.branch(selection.get(choice.name, OTHER))
        inner = number if choice.kind in (SELECT, SYMFONY) else choice.name
        yield from shown_parts((branch.start, branch.end), branch.choices, selection, inner)
        start = choice.end
    yield (start, end), number
