"""Finding out which language a code or a name stands for."""

import locale
import re
from collections.abc import Iterable
from functools import cache

_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z\d]{1,8}){0,3}")
_LANGUAGES = {name[:2] for name in locale.locale_alias if name[2:3] in ("", "_")}
_VARIETY = re.compile(r"\s*[(\[].*")  # as in "English (US)"


def tag(code: str) -> str:
    """Normalize a language code, so that en_GB and EN-gb are equal."""
    return code.strip().lower().replace("_", "-").replace("@", "-")


@cache
def coded_language(name: str) -> str | None:
    """Return the well-known language that `name` is a code for, such as "en" for en-GB or eng."""
    from icu4py.locale import Locale  # slow to import

    code = _CODE.fullmatch(name.lower())
    language = Locale(code[1]).language if code else None
    return language if language in _LANGUAGES else None


def language(code: str) -> str:
    """Return the language of any code, without its region or script."""
    return coded_language(code) or tag(code).partition("-")[0]


def named_language(name: str, readers: Iterable[str] = ()) -> str | None:
    """Return the code of the language called `name` in English or in one of `readers`."""
    name = _VARIETY.sub("", name).casefold()
    found = (_codes(language(reader)).get(name) for reader in ("en", *readers))
    return next(filter(None, found), None)


def varieties(codes: Iterable[str], wanted: str) -> list[str]:
    """Return the one of `codes` that equals `wanted`, or else all that are compatible with it.

    For example, fr-CA is compatible with fr, but not with fr-FR.
    """
    codes = list(codes)
    exact = [code for code in codes if tag(code) == tag(wanted)]
    return exact[:1] or [code for code in codes if code and _are_compatible(code, wanted)]


def _are_compatible(first: str, second: str) -> bool:
    ours, theirs = (set(tag(code).split("-")[1:]) for code in (first, second))
    return language(first) == language(second) and (ours <= theirs or theirs <= ours)


@cache
def _codes(reader: str) -> dict[str, str]:
    """Return the code of each language, by its name in the language `reader`."""
    from babel import Locale, localedata  # slow to import

    if not (reader.isalpha() and localedata.exists(reader)):
        return {}
    return {name.casefold(): language(code) for code, name in Locale(reader).languages.items()}
