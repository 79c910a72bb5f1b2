"""Keeping a program's placeholders, such as ``%s`` and ``{name}``, in a translation."""

from collections import Counter
from collections.abc import Collection, Iterable
from itertools import count

import regex

from fairseq_align.apps.drafts import Draft, Edit, copied, edited
from fairseq_align.apps.glossary import Match
from fairseq_align.apps.spans import words_in
from fairseq_align.apps.terms import put_terms

PLACEHOLDER = r"""\{{2,3} [^{}]{1,60} \}{2,3} | [$%\#]?\{ [^{}\s]{0,60} \}
    | \{ \s? \$?\w+ (?: [,:] [^{}]{1,60} | \s )? \}
    | % (?: \#@\w+@ | [A-Za-z_]\w{2,30}%(?![sd%]) ) | \d*%%
    | (?<!\d) % (?:\d+\$|\(\w+\))? [-+\#',]{0,2} (?:\d*|\*) (?:\.(?:\d+|\*))? (?:hh?|ll?|[zjt])?
      (?: [sd@] | [iuoxXfeEgGcpnS] (?![A-Za-z]{2}) )
    | (?<!\d) % L? (?:1\d|\d) (?!\d)"""
_FOUND = regex.compile(
    rf"""(?<=[\w/=]) %(?:[2-9A-F][\dA-F]|[a-f]\d)(?!\$) \S* (*SKIP)(*FAIL)  # in an address
    | {PLACEHOLDER} | &[\w.-]+;
    | </?[A-Za-z][\w:-]* (?:\s[\w:-]+=[^<>]{{1,300}})? \s?/?>  # a tag that was escaped as text""",
    regex.VERBOSE,
)
_UNNUMBERED = regex.compile(r"%(?!\d+\$|[({%]|L?\d+$|\w+%|#@).+|\{(:.*)?\}|<.*")
_CHOICE = regex.compile(r"\{\s*\w+\s*,\s*(plural|select|selectordinal)\s*,")


def has_choice(text: str) -> bool:
    """Whether it has an ICU plural or select, whose words would pass for placeholders."""
    return _CHOICE.search(text) is not None


def numbered(codes: Iterable[str]) -> list[str]:
    """Give each of printf's placeholders the number that it has by its place: %s becomes %1$s."""
    numbers = count(1)
    return [
        f"%{next(numbers)}${code[1:]}" if code[0] == "%" and _UNNUMBERED.fullmatch(code) else code
        for code in codes
    ]


def find_placeholders(text: str, entities: Collection[str] = ()) -> list[Match]:
    """`entities` are those of the markup that stand for no character, and so count too."""
    found = (Match(*each.span(), each[0]) for each in _FOUND.finditer(text))
    return [match for match in found if match.target[0] != "&" or match.target in entities]


def keep_placeholders(
    draft: Draft, entities: Collection[str], tokenize: bool, terms: str = ""
) -> Draft:
    """Give a machine translation just those of its source, and any that its `terms` hold.

    Unnumbered ones keep their order.
    """
    wanted = find_placeholders(draft.source.text, entities)
    found = find_placeholders(draft.target.text, entities)
    if wanted and not (
        _has_words(draft.target.text, found) and _has_words(draft.source.text, wanted)
    ):
        return copied(draft.source)
    ours = _counts(wanted)
    spared = _counts(find_placeholders(terms)).keys() - ours
    theirs = _counts([match for match in found if match.target not in spared])
    if ours == theirs:
        return _in_order(draft, wanted, entities, tokenize)
    # Those that the model got right stay where it put them, unless the others would break them.
    for wrong in ((ours - theirs) + (theirs - ours), ours + theirs):
        dropped = [Edit(start, end, "") for start, end, text in found if text in wrong]
        again = _joined([match for match in wanted if match.target in wrong], draft.source.text)
        mended, _ = put_terms(edited(draft, dropped, tokenize), again, tokenize, required=True)
        made = find_placeholders(mended.target.text, entities)
        if _counts([match for match in made if match.target not in spared]) == ours:
            break
    return _in_order(mended, wanted, entities, tokenize)


def add_placeholders(draft: Draft, entities: Collection[str], tokenize: bool) -> Draft:
    """Give a person's translation those that it lacks, and change none of its words."""
    wanted = find_placeholders(draft.source.text, entities)
    found = find_placeholders(draft.target.text, entities)
    if len(found) >= len(wanted) or not draft.target:  # %1$s may stand for %s
        return draft
    spare, lacking = _counts(found), []
    for match in wanted:
        spare[match.target] -= 1
        lacking += [match] * (spare[match.target] < 0)
    joined = _joined(lacking[len(found) - len(wanted) :], draft.source.text)
    draft, _ = put_terms(draft, joined, tokenize, required=True, replace=False)
    return draft if found else _in_order(draft, wanted, entities, tokenize)


def _counts(matches: list[Match]) -> Counter[str]:
    return Counter(match.target for match in matches)


def _has_words(text: str, placeholders: list[Match]) -> bool:
    inside = sum(map(str.isalpha, "".join(match.target for match in placeholders)))
    return sum(map(str.isalpha, text)) > inside


def _joined(matches: list[Match], text: str) -> list[Match]:
    """Make one of those that only marks stand between, as in ``%d/%d``."""
    joined: list[Match] = []
    for start, end, _ in matches:
        if joined and regex.fullmatch(r"[^\w\s]*", text[joined[-1].end : start]):
            start = joined.pop().start
        joined.append(Match(start, end, text[start:end]))
    return joined


def _in_order(
    draft: Draft, wanted: list[Match], entities: Collection[str], tokenize: bool
) -> Draft:
    """printf fills them from left to right, so another order would crash it."""
    ordered = {match.target for match in wanted if _UNNUMBERED.fullmatch(match.target)}
    ours, theirs = (
        [match for match in matches if match.target in ordered]
        for matches in (wanted, find_placeholders(draft.target.text, entities))
    )
    edits = [
        Edit(start, end, right.target, words_in(draft.source, right.start, right.end))
        for right, (start, end, text) in zip(ours, theirs, strict=False)
        if right.target != text
    ]
    return edited(draft, edits, tokenize) if edits else draft
