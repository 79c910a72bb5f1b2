"""Plural rules, which say what numbers each plural form of a language is used for."""

import gettext
import re
from functools import cache, lru_cache
from typing import NamedTuple

from fairseq_align.text.languages import language

_COUNT = re.compile(r"nplurals\s*=\s*(\d{1,2})\b")
_EXPRESSION = re.compile(r"\bplural\s*=([^;]*)")
_SAMPLE = range(1001)
_MANY_NUMBERS = 5  # msgfmt demands every directive in a form that is used for this many
_NOT_ONE, _OVER_ONE = "nplurals=2; plural=(n != 1);", "nplurals=2; plural=(n > 1);"


class PluralRule(NamedTuple):
    """A language's plural forms.

    Args:
        header: the rule as the ``Plural-Forms`` field of a PO file has it.
        forms: for each form, the numbers from 0 to 1,000 that it is used for.
    """

    header: str
    forms: tuple[tuple[int, ...], ...]


@lru_cache(64)
def parse_rule(header: str) -> PluralRule | None:
    """Parse the value of a ``Plural-Forms`` field. Return None if it is not a valid rule."""
    count, expression = _COUNT.search(header), _EXPRESSION.search(header)
    if not (count and expression):
        return None
    try:
        chosen = list(map(gettext.c2py(expression[1].strip()), _SAMPLE))
    except (ValueError, SyntaxError, ZeroDivisionError):
        return None
    indices = range(int(count[1]))
    if not set(chosen) <= set(indices):
        return None
    return PluralRule(header, tuple(tuple(n for n in _SAMPLE if chosen[n] == k) for k in indices))


@cache
def language_rule(code: str) -> PluralRule:
    """Return the usual rule of a language. An unknown language gets the rule of English."""
    rule = parse_rule(_NOT_ONE)
    if name := _locale_name(code):
        from babel.messages.plurals import get_plural

        rule = parse_rule(get_plural(name).plural_forms) or rule
    # CLDR gives French and Spanish a third form for millions, which gettext and Symfony lack.
    if rule and len(rule.forms) == 3 and not all(rule.forms):
        rule = parse_rule(_OVER_ONE if 0 in rule.forms[0] else _NOT_ONE)
    assert rule is not None
    return rule


@cache
def categories(code: str) -> dict[str, tuple[int, ...]]:
    """Return the numbers up to 1,000 in each of ICU's plural categories, such as "few".

    The result is empty for an unknown language.
    """
    if not (name := _locale_name(code)):
        return {}
    from babel import Locale

    chosen = list(map(Locale.parse(name).plural_form, _SAMPLE))
    return {key: tuple(n for n in _SAMPLE if chosen[n] == key) for key in dict.fromkeys(chosen)}


def may_omit_count(numbers: tuple[int, ...]) -> bool:
    """Return whether a form for these `numbers` may spell the number out, as "one file" does."""
    return len(numbers) < _MANY_NUMBERS


def _locale_name(code: str) -> str | None:
    from babel import localedata  # slow to import

    name = language(code) if code else ""
    return name if name.isalpha() and localedata.exists(name) else None
