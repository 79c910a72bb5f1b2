"""Comparing a program's message with its translation.

`placeholder_fault` says whether the translation has the placeholders that it must have.
`branch_pairs` yields the pairs of branches of a plural or select, with and without placeholders.
Both take the two sides of a unit without their tags, and the unit's `message_format`.
"""

import html
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import regex

from fairseq_align.text.choices import (
    OTHER,
    SYMFONY,
    Choice,
    find_choices,
    selections,
    shown_parts,
    split_at_bars,
)
from fairseq_align.text.directives import (
    GETTEXT,
    GUESSED,
    ICU,
    ICU_PLURAL,
    PYTHON,
    Argument,
    C,
    MessageFormat,
    Syntax,
)
from fairseq_align.text.plurals import categories, language_rule, may_omit_count
from fairseq_align.text.words import Span

_ENTITY = regex.compile(r"&[A-Za-z_][\w.-]{0,63};")
_PERCENTAGE = regex.compile(r"(?<![\d%])(\d{1,2})\s?%(?!\w)")
_NAME_OF_A_COUNT = regex.compile(r"count|cnt|num|total|limit|^\W*n\W*$", regex.IGNORECASE)


class BranchPair(NamedTuple):
    """A message and its translation, as they are shown when one branch is chosen.

    Each text is as long as the whole side, with spaces in the place of what it leaves out. An
    offset into one of them is therefore an offset into the side.

    Args:
        key: the branch's key, such as "one". It is empty if the message has no plural or select.
        source: the source without its other branches and the syntax around them.
        source_text: the same, and also without placeholders.
    """

    key: str
    source: str
    target: str
    source_text: str
    target_text: str


class _Shown(NamedTuple):
    """One side of a `BranchPair`, with the arguments that its placeholders take."""

    message: str
    text: str
    arguments: dict[Argument, str]
    strays: str


def branch_pairs(source: str, target: str, message_format: str = "") -> Iterator[BranchPair]:
    """Yield a pair for each branch of the target, or just one if it has no plural or select.

    A side whose plural or select is broken is taken as a whole.
    """
    try:
        choices = _choices(source, target, message_format)
    except ValueError:
        choices = [], []
    syntax = _syntaxes(source, choices[0], message_format)[0]
    for keys in _selections(*choices):
        ours, theirs = _both_sides((source, target), choices, keys, syntax)
        key = " ".join(keys[1].values())
        yield BranchPair(key, ours.message, theirs.message, ours.text, theirs.text)


def placeholder_fault(
    source: str, target: str, message_format: str = "", language: str = ""
) -> str | None:
    """Return what is wrong with the placeholders of `target`, in words, or None if they are right.

    A plural form that is used for only a few numbers may leave out the number.

    Args:
        language: the target's language. With it, the branch "one" of a Russian plural must have
            the number, since it is also used for 21.
    """
    stated = MessageFormat.parse(message_format)
    if GETTEXT in stated.flags and _line_ends(source) != _line_ends(target):
        return "it must begin and end with a line break just where the source does"
    try:
        find_choices(source, message_format)
    except ValueError:
        return None  # a broken source demands nothing
    try:
        choices = _choices(source, target, message_format)
    except ValueError as error:
        return str(error)
    if _lacks_other(choices[1]) and not _lacks_other(choices[0]):
        return 'its plural or select has no branch "other"'
    for syntax in _syntaxes(source, choices[0], message_format):
        if syntax.mixes_styles(target) and not syntax.mixes_styles(source):
            return "it numbers some of its directives, and not others"
        for keys in _selections(*choices):
            ours, theirs = _both_sides((source, target), choices, keys, syntax)
            if theirs.strays and not ours.strays:
                return f"it has a {theirs.strays[0]} that belongs to no placeholder"
            allowed, required = _demands(ours, source, choices, keys[1], stated, syntax, language)
            for argument, directive in required.items():
                if argument not in theirs.arguments:
                    return f"it lacks {directive}{_reason(directive, theirs)}"
            for argument, directive in theirs.arguments.items():
                if argument not in allowed:
                    return f"it has {directive}, which the source lacks"
    return None


def _line_ends(text: str) -> tuple[bool, bool]:
    return text.startswith("\n"), text.endswith("\n")


def _reason(directive: str, target: _Shown) -> str:
    return " in its right place" if directive in target.arguments.values() else ""


def _choices(source: str, target: str, message_format: str) -> tuple[list[Choice], list[Choice]]:
    ours = find_choices(source, message_format)
    if ours and ours[0].kind == SYMFONY:
        return ours, [split_at_bars(target)]
    return ours, [c for c in find_choices(target, message_format) if c.kind != SYMFONY]


def _lacks_other(choices: list[Choice]) -> bool:
    return any(
        (choice.kind != SYMFONY and choice.branch(OTHER).key != OTHER)
        or any(_lacks_other(branch.choices) for branch in choice.branches)
        for choice in choices
    )


def _syntaxes(source: str, choices: list[Choice], message_format: str) -> list[Syntax]:
    if choices and choices[0].kind != SYMFONY:
        return [ICU]
    return MessageFormat.parse(message_format).syntaxes(source)


def _selections(
    ours: list[Choice], theirs: list[Choice]
) -> Iterator[tuple[dict[str, str], dict[str, str]]]:
    """For each branch of the target, yield the keys that select it in the source and the target."""
    is_symfony = bool(ours) and ours[0].kind == SYMFONY
    for keys in list(selections(theirs)) or [{}]:
        if is_symfony and len(theirs[0].branches) == 1:
            yield {}, keys  # the only form translates the source's last one
        else:
            yield keys, keys


def _both_sides(
    texts: tuple[str, str],
    choices: tuple[list[Choice], list[Choice]],
    keys: tuple[dict[str, str], dict[str, str]],
    syntax: Syntax,
) -> tuple[_Shown, _Shown]:
    source, target = texts
    if syntax is GUESSED:
        source, target = _with_sign_last(source, target), _with_sign_last(target, source)
    return _shown(source, choices[0], keys[0], syntax), _shown(target, choices[1], keys[1], syntax)


def _with_sign_last(text: str, other: str) -> str:
    """Turkish writes 10% as %10, which would be taken for a placeholder."""
    for number in set(_PERCENTAGE.findall(other)):
        text = regex.sub(rf"%{number}(?![\d$])", f"{number}%", text)
    return text


def _shown(text: str, choices: list[Choice], keys: Mapping[str, str], syntax: Syntax) -> _Shown:
    message, words = [" "] * len(text), [" "] * len(text)
    arguments: dict[Argument, str] = {}
    strays = ""
    for (start, end), number in shown_parts((0, len(text)), choices, keys):
        part = text[start:end]
        own = ICU_PLURAL if number and syntax is ICU else syntax
        message[start:end] = words[start:end] = part
        for (key, kind), directive in own.arguments(part).items():
            arguments[number if key == "#" else key, kind] = directive
        strays += "".join(part[n] for n in own.strays(part))
        codes: list[Span] = [found.span() for found in own.find(part) if found[0] != "''"]
        for entity in _ENTITY.finditer(part) if syntax in (GUESSED, ICU) else ():
            if len(html.unescape(entity[0])) > 1:  # it stands for no character
                arguments[entity[0], ""] = entity[0]
                codes.append(entity.span())
        for first, last in codes:
            words[start + first : start + last] = " " * (last - first)
    return _Shown("".join(message), "".join(words), arguments, strays)


def _demands(
    ours: _Shown,
    source: str,
    choices: tuple[list[Choice], list[Choice]],
    keys: dict[str, str],
    stated: MessageFormat,
    syntax: Syntax,
    language: str,
) -> tuple[dict[Argument, str], dict[Argument, str]]:
    """Return the arguments that a branch of the target may have, and those that it must have."""
    if stated.plural:  # one of gettext's forms for a few numbers
        plural = _shown(stated.plural, [], {}, syntax).arguments
        required = dict(ours.arguments)
        # These formats cannot skip an argument by its position, and Python's cannot drop any.
        last = str(len(plural))
        for key, kind in _counts(plural):
            is_fixed = key.isdecimal() and (syntax is PYTHON or (syntax is C and key != last))
            if not is_fixed:
                required.pop((key, kind), None)
        return plural, required
    if not choices[0]:
        return ours.arguments, ours.arguments
    allowed, required = dict(ours.arguments), dict(ours.arguments)
    for name, key in keys.items():
        general = _shown(source, choices[0], keys | {name: OTHER}, syntax).arguments
        allowed |= general
        if choices[0][0].kind == SYMFONY:
            counts = _counts(general)
            is_needed = _symfony_needs_count(key, len(choices[1][0].branches), language)
        else:
            counts = [(name, "")]
            allowed[name, ""] = "#"
            is_needed = _icu_needs_count(key, language)
        for count in counts:
            if is_needed and count in general:
                required[count] = general[count]
            elif is_needed is False:
                required.pop(count, None)
    return allowed, required


def _counts(arguments: dict[Argument, str]) -> list[Argument]:
    """Return the arguments that may be the number that a plural form is chosen by."""
    return [
        (key, kind)
        for key, kind in arguments
        if len(arguments) == 1 or kind.endswith(("d", "u", ">")) or _NAME_OF_A_COUNT.search(key)
    ]


def _icu_needs_count(key: str, language: str) -> bool | None:
    """Return whether a branch must show the number. None means: if the source's branch does."""
    if numbers := categories(language).get(key):
        return not may_omit_count(numbers)
    return False if key.startswith("=") or key in ("zero", "one", "two") else None


def _symfony_needs_count(key: str, forms: int, language: str) -> bool | None:
    """Like `_icu_needs_count`, for the form `key` of a Symfony plural with so many `forms`."""
    if not key.isdecimal():
        return None
    rule = language_rule(language)
    if language and forms == len(rule.forms):
        return not may_omit_count(rule.forms[int(key)])
    return int(key) == forms - 1
