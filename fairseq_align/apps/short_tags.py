"""Writing the tags of a pair as short marks, so that a person can read its text."""

from collections import Counter
from collections.abc import Iterator

from fairseq_align.text.elements import CDATA, LINE_BREAK, PROTECTED, Element
from fairseq_align.text.markup import Marked

_LONGEST_KEPT = len("<strong>")


def with_short_tags(source: Marked, target: Marked) -> tuple[str, str]:
    """Return both sides with ``<1>`` and ``</1>`` for a pair of tags, and ``<2/>`` for a lone one.

    A tag has the same number on both sides. A short tag without attributes, such as ``<b>``, stays.
    """
    numbers: dict[tuple[str, str | None, int], int] = {}

    def parts(side: Marked, parent: Element, seen: Counter[object]) -> Iterator[str]:
        done = parent.start
        for tag in parent.children:
            opening, closing = tag.opening, tag.closing
            if tag.name in (LINE_BREAK, CDATA, PROTECTED):
                opening = closing = ""
            elif len(opening) > _LONGEST_KEPT:
                seen[tag.name, tag.id] += 1
                n = numbers.setdefault((tag.name, tag.id, seen[tag.name, tag.id]), len(numbers) + 1)
                opening, closing = (f"<{n}>", f"</{n}>") if tag.is_pair else (f"<{n}/>", "")
            yield side.plain[done : tag.start] + opening
            yield from parts(side, tag, seen)
            yield closing
            done = tag.end
        yield side.plain[done : parent.end]

    ours, theirs = ("".join(parts(side, side.root, Counter())) for side in (source, target))
    return ours, theirs
