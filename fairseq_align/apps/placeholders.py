"""Keeping placeholders, such as ``%s`` and ``{name}``, and other verbatim text in a translation."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

from fairseq_align.apps.drafts import Draft, Edit, copied, edited
from fairseq_align.apps.glossary import Match
from fairseq_align.apps.spans import words_in
from fairseq_align.apps.terms import put_terms
from fairseq_align.text.directives import GUESSED, JAVA, Syntax
from fairseq_align.text.scripts import UNSPACED
from fairseq_align.text.words import Span

_ENTITY_OR_TAG = regex.compile(
    r"""(?P<entity> &[\w.-]+; )
    | </?[A-Za-z][\w:-]* (?:\s[\w:-]+=[^<>]{1,300})? \s?/?>  # a tag that is only text here""",
    regex.VERBOSE,
)
_IN_A_URL = rf"""[^\s<>"`()\p{{Pi}}\p{{Pf}}\u3000-\u303f\uff00-\uffef{UNSPACED}]"""
ADDRESS = rf"""(?:\b[a-z]{{2,12}}://|\bwww\.) (?: {_IN_A_URL} | \({_IN_A_URL}*\) )+ (?<![.,;:!?'\]])
    | \b[\w.+-]{{1,64}} @ [\w-]+ (?:\.[\w-]+)+"""
EMOJI = r"(?= [\p{Extended_Pictographic}\p{Regional_Indicator}] | [\d\#*]\ufe0f?\u20e3 ) \X"
VERBATIM_IN_PROSE = regex.compile(rf"<(?:{ADDRESS})> | {ADDRESS} | {EMOJI}", regex.VERBOSE)
_DATE_PART = r"(?:yyyy|YYYY|yy|YY|MM{1,3}|dd|DD|HH|hh|mm|ss)"
VERBATIM_IN_SOFTWARE = regex.compile(
    rf"""{VERBATIM_IN_PROSE.pattern}
    | (?::[\w:-]{{1,30}}:)? (?P<ticks>``?) [^`\s'] [^`\n']{{0,200}} (?P=ticks)  # reST and Markdown
    | \b {_DATE_PART} (?: [-/.:] {_DATE_PART} )+ \b
    | (?a: (?<![^\s(\['"`|]) --? [A-Za-z][\w-]*+ (?:=[\w%$]++)?  # an option
        | (?<![^\s(\['"`]) ~? (?:/[\w.-]*\w){{2,}}+ /?  # a path
        | \b (?=\w*[A-Za-z]) (?=\w+_) \w++ (?:\(\))? | \b [A-Za-z]\w*+ \(\)  # a name in a program
    )""",
    regex.VERBOSE,
)
_FILE_SUFFIX = regex.compile(r"\.[a-z]{1,4}\b")
_APOSTROPHES = regex.compile(r"'+")
_APOSTROPHES_AT_AN_EDGE = regex.compile(r"(?<=\p{L})'(?=\p{L})(*SKIP)(*FAIL)|'+")


@dataclass(frozen=True)
class Placeholders:
    """What counts as a placeholder in one message.

    Args:
        syntaxes: the kinds of directive that the message has.
        entities: the entities of its markup that stand for no character, such as ``&product;``.
        verbatim: matches other text that a translation must copy, such as addresses and emoji.
    """

    syntaxes: Sequence[Syntax] = (GUESSED,)
    entities: Collection[str] = ()
    verbatim: regex.Pattern[str] | None = None

    def find(self, text: str) -> list[Match]:
        """Return the placeholders of `text`. Those that overlap become one."""
        spans: list[Span] = []
        for start, end in sorted(self._spans(text)):
            if spans and start < spans[-1][1]:
                start, end = spans[-1][0], max(end, spans.pop()[1])
            spans.append((start, end))
        return [Match(start, end, text[start:end]) for start, end in spans]

    def intact(self, text: str) -> list[Match]:
        """Return the spans of `text` that an edit must not split."""
        apostrophes = (Match(*found.span(), found[0]) for found in regex.finditer("''", text))
        return [*self.find(text), *apostrophes]

    def is_ordered(self, placeholder: str) -> bool:
        """Return whether the meaning of a placeholder depends on its place among the others."""
        if placeholder.startswith("<") and "//" not in placeholder and "@" not in placeholder:
            return True  # a tag
        return any(
            syntax.is_ordered(found[0])
            for syntax in self.syntaxes
            for found in syntax.find(placeholder)
        )

    def is_escape(self, placeholder: str) -> bool:
        """Return whether a placeholder only stands for a character, as ``%%`` does."""
        return any(placeholder in syntax.escapes.values() for syntax in self.syntaxes)

    def escaped(self, text: str, source: str) -> str:
        """Return a model's output with its stray special characters escaped, as ``%`` by ``%%``."""
        for syntax in self.syntaxes:
            if syntax.escapes:
                text = _escaped(text, {found[0] for found in syntax.find(source)}, syntax)
        return text

    def _spans(self, text: str) -> Iterator[Span]:
        for syntax in self.syntaxes:
            for found in syntax.find(text):
                suffix = self.verbatim is VERBATIM_IN_SOFTWARE and _FILE_SUFFIX.match(
                    text, found.end()
                )
                if found[0] != "''":
                    yield found.start(), (suffix or found).end()
        for found in _ENTITY_OR_TAG.finditer(text):
            if not found["entity"] or found[0] in self.entities:
                yield found.span()
        if self.verbatim:
            yield from (found.span() for found in self.verbatim.finditer(text))


def _escaped(text: str, wanted: set[str], syntax: Syntax) -> str:
    if "'{'" in syntax.escapes.values():  # apostrophes quote text
        text = (_APOSTROPHES if syntax is JAVA else _APOSTROPHES_AT_AN_EDGE).sub("''", text)
    # In C, the "% d" of "5 % de" is a directive, but the model did not mean one.
    unmeant = (m for m in syntax.find(text) if m[0].startswith("% ") and m[0] not in wanted)
    characters = list(text)
    for n in [*syntax.strays(text), *(found.start() for found in unmeant)]:
        characters[n] = "%%" if text[n] == "%" else ""
    return " ".join(filter(None, "".join(characters).split(" ")))


def find_placeholders(text: str, entities: Collection[str] = ()) -> list[Match]:
    """Return the placeholders of a text whose format is unknown. See `Placeholders`."""
    return Placeholders(entities=entities).find(text)


def keep_placeholders(
    draft: Draft, placeholders: Placeholders, tokenize: bool | None, terms: str = ""
) -> Draft:
    """Edit a machine translation so that it has exactly the placeholders of its source.

    Those that printf and its like fill from left to right keep their order.

    Args:
        terms: the glossary's terms in the translation. Their placeholders may stay too.
    """
    wanted, found = placeholders.find(draft.source.text), placeholders.find(draft.target.text)
    if not (wanted or found):
        return draft
    if not draft.target:
        return copied(draft.source)
    # "<unk>" shows that a word is missing, and "%10" is how Turkish writes 10%.
    ours, spared = _counts(wanted), {"<unk>", *_counts(placeholders.find(terms))}
    if GUESSED in placeholders.syntaxes:
        spared.update(f"%{number}" for number in regex.findall(r"\d+", draft.source.text))

    def counts(matches: list[Match]) -> Counter[str]:
        return _counts(
            match
            for match in matches
            if match.target in ours
            or not (match.target in spared or placeholders.is_escape(match.target))
        )

    theirs, mended = counts(found), draft
    # First leave those that the model got right where it put them. If inserting the others beside
    # them breaks them, place them all again.
    for wrong in ((ours - theirs) + (theirs - ours), ours + theirs):
        if counts(placeholders.find(mended.target.text)) == ours:
            break
        dropped = [Edit(start, end, "") for start, end, text in found if text in wrong]
        again = _joined([match for match in wanted if match.target in wrong], draft.source.text)
        mended = edited(draft, dropped, tokenize)
        if not mended.target:
            return copied(draft.source)
        mended = put_terms(mended, again, tokenize, placeholders.intact(mended.target.text))
    return _in_order(mended, wanted, placeholders, tokenize)


def add_placeholders(draft: Draft, entities: Collection[str], tokenize: bool | None) -> Draft:
    """Add the placeholders that a person's translation lacks, and change none of its words."""
    placeholders = Placeholders(entities=entities)
    wanted, found = placeholders.find(draft.source.text), placeholders.find(draft.target.text)
    if len(found) >= len(wanted) or not draft.target:  # %1$s may stand for %s
        return draft
    spare, lacking = _counts(found), []
    for match in wanted:
        spare[match.target] -= 1
        if spare[match.target] < 0:
            lacking.append(match)
    joined = _joined(lacking[len(found) - len(wanted) :], draft.source.text)
    draft = put_terms(draft, joined, tokenize, found, replace=False)
    return draft if found else _in_order(draft, wanted, placeholders, tokenize)


def _counts(matches: Iterable[Match]) -> Counter[str]:
    return Counter(match.target for match in matches)


def _joined(matches: list[Match], text: str) -> list[Match]:
    """Join the matches that have only punctuation between them, as in ``%d/%d``."""
    joined: list[Match] = []
    for start, end, _ in matches:
        if joined and regex.fullmatch(r"[^\w\s]*", text[joined[-1].end : start]):
            start = joined.pop().start
        joined.append(Match(start, end, text[start:end]))
    return joined


def _in_order(
    draft: Draft, wanted: list[Match], placeholders: Placeholders, tokenize: bool | None
) -> Draft:
    """Put the unnumbered placeholders in the source's order. Another order would crash printf."""
    ordered = {match.target for match in wanted if placeholders.is_ordered(match.target)}
    ours = [match for match in wanted if match.target in ordered]
    theirs = [match for match in placeholders.find(draft.target.text) if match.target in ordered]
    edits = [
        Edit(start, end, right.target, words_in(draft.source, right.start, right.end))
        for right, (start, end, text) in zip(ours, theirs, strict=False)
        if right.target != text
    ]
    return edited(draft, edits, tokenize) if edits else draft
