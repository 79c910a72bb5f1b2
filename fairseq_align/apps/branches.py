"""Taking a message apart into passages, one for each branch, and putting its translation together.

The text around a plural or select is a passage too. In it, a placeholder stands for the choice.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from fairseq_align.apps.drafts import SpanLink
from fairseq_align.apps.passages import Output, Passage, Settings
from fairseq_align.text.choices import OTHER, PLURAL, SELECT, SYMFONY, Branch, Choice, find_choices
from fairseq_align.text.directives import GUESSED, ICU, ICU_PLURAL, MessageFormat, Syntax
from fairseq_align.text.markup import STRING, XML, Marked
from fairseq_align.text.plurals import categories, language_rule, may_omit_count
from fairseq_align.text.units import Unit
from fairseq_align.text.words import Span

_STAND_IN = "{{choice_{}}}"


@dataclass(eq=False)
class Part:
    """A passage, and how its translation goes into that of the whole message.

    Args:
        spaces: the spaces at its two ends. A program may join it to other text, so they are kept.
        origins: for each character of the passage's markup, its offset in the message's.
        choices: for each stand-in in the passage, the syntax and the parts that replace it.
    """

    passage: Passage
    spaces: tuple[str, str]
    origins: Sequence[int]
    choices: dict[str, list["str | Part"]] = field(default_factory=dict)

    def passages(self) -> list[Passage]:
        """Return its own passage and all those of its branches, each once."""
        parts = (part for each in self.choices.values() for part in each if isinstance(part, Part))
        inner = (passage for part in parts for passage in part.passages())
        return list(dict.fromkeys([self.passage, *inner]))

    def assemble(self, outputs: Mapping[Passage, Output]) -> Output:
        """Return its translation, given that of each of its `passages`."""
        own = outputs[self.passage]
        holes = sorted((own.text.index(name), name) for name in self.choices)
        text, done = self.spaces[0], 0
        links: list[SpanLink] = []
        unplaced = list(own.unplaced)
        for hole, name in [*holes, (len(own.text), "")]:
            links += self._own_links(own, (done, hole), len(text) - done)
            text, done = text + own.text[done:hole], hole + len(name)
            for part in self.choices.get(name, ()):
                inner = Output(part, [], []) if isinstance(part, str) else part.assemble(outputs)
                for link in inner.links:
                    start, end = link.target
                    links.append(link._replace(target=(start + len(text), end + len(text))))
                text += inner.text
                unplaced += inner.unplaced
        return Output(text + self.spaces[1], links, unplaced)

    def _own_links(self, own: Output, span: Span, shift: int) -> Iterator[SpanLink]:
        for link in own.links:
            start, end = max(link.target[0], span[0]), min(link.target[1], span[1])
            source = self.origins[link.source[0]], self.origins[link.source[1] - 1] + 1
            if start < end:
                yield SpanLink(source, (start + shift, end + shift), *link[2:])


@dataclass(frozen=True)
class MessageSplitter:
    """Splits the source of a `unit`, parsed as `tags`. The other arguments are as for `Passage`."""

    unit: Unit
    tags: Marked
    is_software: bool
    settings: Settings

    def split(self) -> Part:
        """Return the part that is the whole message.

        Raises:
            ValueError: if a plural or select is broken, or a pair of tags crosses its branches.
        """
        choices = find_choices(self.tags.plain, self.unit.message_format)
        syntaxes = MessageFormat.parse(self.unit.message_format).syntaxes(self.tags.raw)
        if choices and choices[0].kind != SYMFONY:
            syntaxes = [ICU]
        whole = self._part((0, len(self.tags.raw)), choices, syntaxes)
        return whole if self.is_software else replace(whole, spaces=("", ""))

    def _part(self, span: Span, choices: list[Choice], syntaxes: list[Syntax]) -> Part:
        raw, (start, end) = self.tags.raw, span
        text, inner = "", {}
        origins: list[int] = []
        for number, choice in enumerate(choices):
            name = _STAND_IN.format(number)
            first, last = span if choice.kind == SYMFONY else self.tags.to_raw(choice[2:4])
            inner[name] = self._pieces(choice, (first, last), syntaxes)
            text += raw[start:first] + name
            origins += [*range(start, first), *[first] * len(name)]
            start = last
        text += raw[start:end]
        origins += range(start, end)
        content = text.strip()
        lead = len(text) - len(text.lstrip())
        tags = self.tags if content == raw else self._parsed(content, span[0])
        passage = Passage(tags, syntaxes, self.is_software, self.settings)
        return Part(passage, (text[:lead], text[lead + len(content) :]), origins[lead:], inner)

    def _parsed(self, text: str, start: int) -> Marked:
        tags = self.tags
        is_in_cdata = tags.raw.count("<![CDATA[", 0, start) > tags.raw.count("]]>", 0, start)
        syntax = STRING if is_in_cdata and tags.syntax == XML else tags.syntax
        return Marked(text, tags.place, syntax, None if start else self.unit.protected_until)

    def _pieces(self, choice: Choice, span: Span, syntaxes: list[Syntax]) -> list[str | Part]:
        """Return a choice as its own syntax, with a part in the place of each branch."""
        if choice.kind not in (SELECT, SYMFONY):
            syntaxes = [ICU_PLURAL]
        spans = [self._raw_span(branch) for branch in choice.branches]
        parts = {
            branch[:2]: self._part(own, branch.choices, syntaxes)
            for branch, own in zip(choice.branches, spans, strict=True)
        }
        bounds = [span[0], *(offset for own in spans for offset in own), span[1]]
        syntax = [self.tags.raw[start:end] for start, end in list(pairwise(bounds))[::2]]
        # XLIFF gives each tag its own id, so a branch with tags cannot be repeated.
        may_repeat = "<" not in self.tags.raw[slice(*spans[-1])] or self.tags.syntax != XML
        if choice.kind == SYMFONY and syntax == ["", "|", ""] and may_repeat:
            forms = [parts[branch[:2]] for branch in self._symfony_forms(choice)]
            return [piece for form in forms for piece in ("|", form)][1:]
        pieces: list[str | Part] = []
        for before, branch in zip(syntax, choice.branches, strict=False):
            if choice.kind == PLURAL and may_repeat:
                if branch.key == OTHER:
                    for key in self._lacking_keys(choice):
                        pieces += key.join(before.rsplit(OTHER, 1)), parts[branch[:2]]
                        before = f"}} {OTHER} {{"
                branch = self._source_of(choice, branch)
            pieces += before, parts[branch[:2]]
        return [*pieces, syntax[-1]]

    def _raw_span(self, branch: Branch) -> Span:
        """Return a branch's span in the markup. It includes the tags at its two ends."""
        spans = self.tags.spans
        start = spans[branch.start - 1][1] if branch.start else 0
        return start, spans[branch.end][0] if branch.end < len(spans) else len(self.tags.raw)

    def _symfony_forms(self, choice: Choice) -> Iterator[Branch]:
        """Yield the source of each form that the target language has, as for a PO file."""
        singular, plural = choice.branches
        ours, theirs = (
            GUESSED.arguments(self.tags.plain[b.start : b.end]) for b in choice.branches
        )
        for numbers in language_rule(self.settings.languages[1]).forms:
            is_singular = 1 in numbers and 5 not in numbers
            suits = may_omit_count(numbers) or ours.keys() == theirs.keys()
            yield singular if is_singular and suits else plural

    def _lacking_keys(self, choice: Choice) -> list[str]:
        """Return the plural categories that the target language has, and the source lacks."""
        keys = {branch.key for branch in choice.branches}
        known = categories(self.settings.languages[1])
        return [
            key
            for key, numbers in known.items()
            if key not in keys and not keys.issuperset(f"={n}" for n in numbers)
        ]

    def _source_of(self, choice: Choice, branch: Branch) -> Branch:
        """Return the branch to translate for this key. Russian's "one" is also used for 21."""
        numbers = categories(self.settings.languages[1]).get(branch.key, ())
        text = self.tags.plain[branch.start : branch.end]
        has_count = {("#", ""), (choice.name, "")} & ICU_PLURAL.arguments(text).keys()
        return branch if has_count or may_omit_count(numbers) else choice.branch(OTHER)
