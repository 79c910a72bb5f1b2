"""Finding the inline HTML and XLIFF tags of a segment, and the plain text between them."""

import html
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from fairseq_align.errors import InputError
from fairseq_align.text.elements import (
    BLOCKS,
    CDATA,
    CLOSED_BY,
    DEEPEST,
    LINE_BREAK,
    MOST_TAGS,
    PROTECTED,
    Element,
    join_pairs,
    join_protected,
    protect_marked_text,
    with_pair_key,
)
from fairseq_align.text.escaped_html import ESCAPED_SPACE, escaped_markup
from fairseq_align.text.words import Span

# The kinds of markup that a segment may have:
# - HTML: a line with HTML or XLIFF tags. It may leave out the end tags that HTML lets it.
# - XML: a segment of an XML file. Every element is closed, and ``<ph>`` always holds code.
# - TEXT: no tags and no entities.
# - STRING: a program's string. It has HTML tags, but need not close or escape anything.
HTML, XML, TEXT, STRING = "html", "xml", "text", "string"

_ATTRIBUTES = r"""(?:\s(?:"[^"]*"|'[^']*'|[^'"<>])*)?"""
_ENTITY = r"&(?:\#\d{1,7}|\#[xX][\da-fA-F]{1,6}|[A-Za-z_][\w.-]{0,63});"
_TOKEN = re.compile(
    rf"""(?P<alone><!--.*?-->|<\?.*?\?>|<!DOCTYPE[^<>]*>)
    | <!\[CDATA\[(?P<literal>.*?)\]\]>
    | <(?P<code>ph|bpt|ept|it|ut|script|style){_ATTRIBUTES}(?<!/)>(?P<inside>.*?)</(?P=code)\s*>
    | <(?P<close>/)?(?P<name>[A-Za-z][\w:.-]*|\d+(?=/?>)){_ATTRIBUTES}/?>
    | (?P<broken></?[A-Za-z](?![\w.+:-]*(?:://|@))|<!--|<!\[CDATA\[)
    | (?P<entity>{_ENTITY})""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(rf"<(?P<close>/)?(?P<name>[A-Za-z]+){_ATTRIBUTES}>")
_INSIDE_CODE = re.compile(
    rf"<!\[CDATA\[.*?\]\]>|<(?P<close>/)?(?P<name>sub|ph|bpt|ept|it|ut){_ATTRIBUTES}(?<!/)>",
    re.DOTALL,
)
_NAME = re.compile(r"<(/?)(\w+)")
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_UNQUOTED_END = re.compile(r"""=\s*[^\s"']+/>\Z""")  # as in <a href=/a/>
# HTML allows these elements to have no end tag. Each then ends where one of its group begins.
_ENDED_BY: dict[str, set[str]] = {
    name: set(group.split())
    for names, group in {
        "li": "li",
        "p": "p div ul ol dl table blockquote pre hr h1 h2 h3 h4 h5 h6 li dt dd td th tr",
        "dt dd": "dt dd",
        "td th": "td th tr tbody tfoot",
        "tr": "tr tbody tfoot",
        "caption colgroup thead tbody tfoot": "colgroup thead tbody tfoot",
        "option": "option optgroup",
        "optgroup": "optgroup",
        "rt rp": "rt rp",
        "head": "body",
        "html body": "",
    }.items()
    for name in names.split()
}
_XLIFF_ATTRIBUTE = re.compile(
    r"""\s(?:x|assoc|ctype|id\s*=\s*["']?\d+["'\s>])(?:\b|(?<=["'\s>]))"""
)
_DITA_ATTRIBUTE = re.compile(r"\s(?:keyref|conref|outputclass|class|audience|product|props)\s*=")
_CODE = re.compile(r"&lt;|[{}\\\[\]]|%\w|\$[^\W\d]|&amp;\w+;")
_NO_BREAK = "#nbsp"
# What stands between two characters. A standalone tag separates only letters and digits.
_NO_GAP, _TAG_GAP, _BLOCK_GAP = range(3)
_SPACES = {"\xa0": " ", "\u202f": " ", "\t": "\t", "\n": "\n", "\r": "\n"}


class Marked:
    """A parsed segment with tags.

    Args:
        raw: the segment with its tags.
        place: where the segment is, for messages.
        syntax: `HTML`, `XML`, `TEXT` or `STRING`.
        protected_until: the id of an XLIFF 2 ``<sm translate="no"/>`` in an earlier segment. The
            text up to its ``<em/>`` must not be translated.

    Attributes:
        plain: the text without tags.
        root: the element that holds all the others.
        entities: the entities that stand for no character, such as ``&product;``. They stay in
            `plain` as they were written.

    Raises:
        InputError: if the markup is broken.
    """

    def __init__(
        self,
        raw: str,
        place: str = "the text",
        syntax: str = HTML,
        protected_until: str | None = None,
    ) -> None:
        self.raw, self.place, self.syntax = raw, place, syntax
        self._escaped_tags: dict[int, Element] = {}  # by their starts in `raw`
        self._parse()
        if syntax == XML:  # escaped HTML shows only in the plain text, so it needs a second pass
            self._escaped_tags = {tag.outer[0]: tag for tag in self._find_escaped_markup()}
        if self._escaped_tags:
            self._parse()
        protect_marked_text(self.root, protected_until)
        join_protected(self.root, self.plain)

    def _parse(self) -> None:
        raw, syntax = self.raw, self.syntax
        self.spans: list[Span] = []  # where each character of `plain` is in `raw`
        self.entities: set[str] = set()
        self._characters: list[str] = []
        self._open = [Element("", 0, 0, (0, len(raw)))]
        self._escaped_end = 0  # where the last escaped tag ends in `raw`
        self._gap = _NO_GAP  # since the last character
        self._written: dict[int, str] = {}  # the characters of `plain` that `raw` has as entities
        names = Counter((tag[1] + tag[2]).lower() for tag in _NAME.finditer(raw))
        if syntax != TEXT and max(names.total(), len(self._escaped_tags)) > MOST_TAGS:
            raise InputError(
                f"{self.place}: it has more than {MOST_TAGS:,} tags. Split it into segments"
            )
        # DITA and XHTML can nest <p> or <li>, so an end is implied only where end tags are missing.
        self._implied = {n for n in _ENDED_BY if syntax != XML and names[n] > names[f"/{n}"]}
        done = 0
        while syntax != TEXT and (token := _TOKEN.search(raw, done)):
            if self._is_phrase(token):
                token = _TAG.match(raw, token.start()) or token
            self._add_text(done, token.start())
            if token.groupdict().get("code"):
                done = self._end_of_code(token)
                self._add_standalone(token["code"].lower(), (token.start(), done))
            else:
                self._add_token(token)
                done = token.end()
        self._add_text(done, len(raw))
        self._end_implied(len(raw))
        if len(self._open) > 1:
            raise self._error(f"{self._open[-1].opening[:40]} is never closed")
        self.plain = "".join(self._characters)
        self.root = self._open[0]
        self.root.end = len(self.plain)
        join_pairs(self.root)

    def _end_of_code(self, token: re.Match[str]) -> int:
        """Return where a code such as ``<ph>`` ends. A ``<sub>`` in it may hold further codes."""
        if token["code"].lower() in ("script", "style"):
            return token.end()
        depth = 0
        for tag in _INSIDE_CODE.finditer(self.raw, token.start("inside")):
            if tag["name"] == "sub":
                depth += -1 if tag["close"] else 1
            elif depth <= 0 and tag["close"] and tag["name"] == token["code"]:
                return tag.end()
        return token.end()

    def _find_escaped_markup(self) -> Iterator[Element]:
        for tag in escaped_markup(self.plain):
            if any(a[1] != b[0] for a, b in pairwise(self.spans[slice(*tag.span())])):
                continue  # an XML tag interrupts it
            outer = self.to_raw(tag.span())
            name = _NO_BREAK if tag["space"] else (tag["name"] or "").lower()
            element = Element(self.raw[slice(*outer)], 0, 0, outer, (tag["close"] or "") + name)
            key = name, element.opening[0]  # both tags of a pair are escaped, or both in CDATA
            if tag["close"]:
                element.closes = key
            elif tag["name"] and not tag[0].endswith("/>"):
                element.opens = key
            yield element

    def to_raw(self, span: Span) -> Span:
        """Convert a span of `plain` to a span of `raw`."""
        return self.spans[span[0]][0], self.spans[span[1] - 1][1]

    def to_plain(self, span: Span) -> Span:
        """Convert a span of `raw` to a span of `plain`."""
        return bisect_left(self.spans, (span[0], span[0] + 1)), bisect_left(self.spans, (span[1],))

    def tags(self) -> list[Element]:
        """Return the outermost tags. Line breaks and CDATA sections do not count as tags."""
        return list(_outermost_tags(self.root))

    def tag_names(self) -> Counter[tuple[str, str | None, bool]]:
        """Count the tags that a translation must also have, by name, id and `is_pair`."""
        tags = (e for e in self.root.descendants() if e.name not in (LINE_BREAK, CDATA, PROTECTED))
        return Counter((tag.name, tag.id, tag.is_pair) for tag in tags)

    def spelled(self) -> list[str]:
        """Return each character of `plain`, escaped where needed. Entities keep their spelling."""
        spell = str if self.syntax == STRING else self._escaped
        return [self._written.get(n) or spell(character) for n, character in enumerate(self.plain)]

    def spell(self, text: str) -> list[str]:
        """Return each character of another `text`, escaped as this segment's markup needs."""
        spelled = list(map(self._escaped, text))
        for found in re.finditer(_ENTITY, text):
            if found[0] in self.entities:
                spelled[found.start()] = "&"
        return spelled

    def _escaped(self, character: str) -> str:
        escaped = html.escape(character, quote=False)
        is_plain = self.syntax == TEXT or (self.syntax == STRING and escaped not in self.raw)
        return character if is_plain else escaped

    def _is_phrase(self, token: re.Match[str]) -> bool:
        """Return whether this is DITA's ``<ph>``, which holds words. XLIFF's holds code."""
        if self.syntax == XML or (token["code"] or "").lower() != "ph":
            return False
        opening, inside = token[0][: token.start("inside") - token.start()], token["inside"]
        if _DITA_ATTRIBUTE.search(opening):
            return True
        return not (_XLIFF_ATTRIBUTE.search(opening) or _CODE.search(inside))

    def _add_text(self, start: int, end: int) -> None:
        for index in range(start, end):
            if not (self._escaped_tags and self._is_in_escaped_tag(index)):
                self._add(self.raw[index], (index, index + 1))

    def _is_in_escaped_tag(self, index: int) -> bool:
        """Return whether `raw[index]` is part of an escaped tag, and add one that starts there."""
        if tag := self._escaped_tags.get(index):
            here, self._escaped_end = len(self._characters), tag.outer[1]
            if tag.name == _NO_BREAK:
                self._add(" ", tag.outer)
                self._written[here] = ESCAPED_SPACE
            else:
                self._open[-1].children.append(replace(tag, start=here, end=here))
                if tag.is_block:
                    self._gap = _BLOCK_GAP
                elif _VOID.fullmatch(tag.name):
                    self._gap = max(self._gap, _TAG_GAP)
        return index < self._escaped_end

    def _add(self, character: str, span: Span) -> None:
        before = self._characters[-1] if self._characters else " "
        is_inside_word = before.isalnum() and character.isalnum()
        needs_space = self._gap == _BLOCK_GAP or (self._gap == _TAG_GAP and is_inside_word)
        if needs_space and not {before, character} & {" ", "\n"}:  # as in "one<br>two"
            self._characters.append(" ")
            self.spans.append((span[0], span[0]))
        if character == "\n":
            here = len(self._characters)
            line_break = Element(self.raw[slice(*span)], here, here, span, LINE_BREAK)
            self._open[-1].children.append(line_break)
        self._gap = _NO_GAP
        self._characters.append(character)
        self.spans.append(span)

    def _add_token(self, token: re.Match[str]) -> None:
        found = token.groupdict()
        if found.get("broken"):
            raise self._error(f"the tag that begins {self.raw[token.start() :][:20]!r} has no end")
        if found.get("entity"):
            self._add_entity(token)
        elif found.get("literal") is not None:
            here = len(self._characters)
            self._begin(Element("<![CDATA[", here, here, token.span(), CDATA))
            self._add_text(*token.span("literal"))
            self._end("]]>", token.end())
        else:
            self._add_tag(token, (found["name"] or "").lower())

    def _add_entity(self, token: re.Match[str]) -> None:
        if self._is_in_escaped_tag(token.start()):
            return
        character = html.unescape(token[0])
        if len(character) == 1:
            self._add(_SPACES.get(character, character), token.span())
            self._written[len(self._characters) - 1] = token[0]
        else:
            self.entities.add(token[0])
            self._add_text(*token.span())
            self._written[len(self._characters) - len(token[0])] = "&"

    def _add_tag(self, token: re.Match[str], name: str) -> None:
        if BLOCKS.fullmatch(name):
            self._gap = _BLOCK_GAP
        if token["close"]:
            self._close(name, token)
            return
        while (inner := self._open[-1].name) in self._implied and name in _ENDED_BY[inner]:
            self._end("", token.start())
        if name and self._has_content(name, token):
            here = len(self._characters)
            self._begin(Element(token[0], here, here, token.span(), name))
        else:
            self._add_standalone(name, token.span())

    def _add_standalone(self, name: str, outer: Span) -> None:
        here = len(self._characters)
        element = Element(self.raw[slice(*outer)], here, here, outer, name)
        self._open[-1].children.append(with_pair_key(element))
        if name not in ("", "wbr", *CLOSED_BY, *CLOSED_BY.values()):
            self._gap = max(self._gap, _TAG_GAP)

    def _has_content(self, name: str, token: re.Match[str]) -> bool:
        """Return whether a tag starts a pair. If HTML leaves that open, look for an end tag."""
        is_self_closing = token[0].endswith("/>")
        if is_self_closing:
            is_doubtful = bool(_UNQUOTED_END.search(token[0]))
        else:
            may_stay_open = self.syntax == STRING and name not in self._implied
            is_doubtful = may_stay_open or bool(_VOID.fullmatch(name))
        if self.syntax != XML and is_doubtful:
            return f"</{name}>" in self.raw[token.end() :].lower()
        return not is_self_closing

    def _begin(self, element: Element) -> None:
        self._open[-1].children.append(element)
        self._open.append(element)
        if len(self._open) > DEEPEST:
            raise self._error(f"tags are nested more than {DEEPEST} deep")

    def _end(self, closing: str, at: int) -> None:
        element = self._open.pop()
        element.closing, element.end = closing, len(self._characters)
        element.outer, element.is_pair = (element.outer[0], at), True

    def _end_implied(self, at: int, up_to: str = "") -> None:
        while up_to != self._open[-1].name in self._implied:
            self._end("", at)

    def _close(self, name: str, token: re.Match[str]) -> None:
        if not any(outer.name == name for outer in self._open):
            raise self._error(f"{token[0][:40]} closes nothing")
        self._end_implied(token.start(), name)
        if (inner := self._open[-1]).name != name:
            raise self._error(f"{token[0][:40]} comes before the end of {inner.opening[:40]}")
        self._end(token[0], token.end())

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}. Correct the tags, or write a plain < as &lt;")


def _outermost_tags(parent: Element) -> Iterator[Element]:
    for child in parent.children:
        if child.name in (CDATA, PROTECTED):
            yield from _outermost_tags(child)
        elif child.name != LINE_BREAK:
            yield child
