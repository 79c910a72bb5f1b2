"""XLIFF 1.2 and 2. Each XLIFF segment becomes one `Unit`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fairseq_align.errors import UsageError
from fairseq_align.formats import xliff_states, xml
from fairseq_align.formats.interface import Adapter, Languages, is_pair_of
from fairseq_align.text.markup import XML
from fairseq_align.text.units import Unit

_UNITS = "trans-unit", "unit"
_TAGS = re.compile(r"<(?!!\[CDATA)[^<>]*>")


class _Segment(NamedTuple):
    """The elements of one segment.

    Args:
        source: a ``<source>``, or in XLIFF 1.2 a ``<mrk>`` of the ``<seg-source>``.
        holder: the parent of the ``<source>`` and the ``<target>``.
        trados: the ``<sdl:seg>`` in which Trados keeps the segment's state.
    """

    id: str | None
    source: xml.Node
    target: xml.Node | None
    holder: xml.Node
    trados: xml.Node | None = None


class Xliff(Adapter):
    """A document may have several pairs of languages. Only the files of one pair are read."""

    def languages(self) -> list[str]:
        """Return the languages of every ``<file>``."""
        pairs = map(_languages, xml.stream(self.file, ("xliff",), *_UNITS))
        return list(dict.fromkeys(code for pair in dict.fromkeys(pairs) for code in pair))

    def units(self, languages: Languages) -> Iterator[Unit]:
        """Yield each segment. Where an XLIFF unit has several, their ids are ``unit/segment``."""
        for node in xml.stream(self.file, ("xliff",), *_UNITS):
            own = _languages(node)
            if is_pair_of(own, languages):
                yield from self._read(node)
            elif is_pair_of(own[::-1], languages):
                for unit in self._read(node):
                    yield unit._replace(source=unit.target, target=unit.source)

    def write(
        self, languages: Languages, targets: Iterable[str | None], destination: str, is_new: bool
    ) -> None:
        """Write the document, with a state that asks for review on each changed segment."""
        targets = iter(targets)
        with xml.rewriting(self.file, destination) as root:
            for node in list(root.iter(*(f"{{*}}{name}" for name in _UNITS))):
                if is_pair_of(own := _languages(node), languages):
                    _set_targets(node, targets, languages[1], is_new)
                elif is_pair_of(own[::-1], languages):
                    raise UsageError(
                        f"{self.file} has {own[0]} as its source. See --reverse and --languages"
                    )

    def _read(self, node: xml.Node) -> Iterator[Unit]:
        protections = _protections(node)
        for segment in _segments(node):
            source, target = xml.content(segment.source), xml.content(segment.target)
            state = xliff_states.read_state(segment.holder, segment.trados)
            is_open = not state.is_approved and _needs_translation(segment, source, target)
            is_protected, protected_until = protections.get(segment.holder, (False, None))
            yield Unit(
                source,
                target,
                self.places(segment.source.sourceline or 1, segment.id),
                XML,
                segment.id,
                is_open=is_open,
                is_locked=is_protected or xliff_states.is_locked(node, segment.trados),
                state=state.name,
                is_unreviewed=_has_text(target) and (state.is_unreviewed or is_open),
                is_approved=state.is_approved,
                protected_until=protected_until,
            )


def _needs_translation(segment: _Segment, source: str, target: str) -> bool:
    state = xliff_states.standard_state(segment.holder)
    if state == "needs-translation":
        return True
    if source == target:  # some tools fill a new target with a copy of its source
        return state in ("new", "initial")
    return not _has_text(target)


def _has_text(markup: str) -> bool:
    return bool(_TAGS.sub("", markup).strip())


def _header(unit: xml.Node) -> tuple[xml.Node, str, str]:
    """Return the element that names a unit's languages, and the names of its two attributes."""
    if xml.name(unit) == "unit":
        return unit.getroottree().getroot(), "srcLang", "trgLang"
    return next(unit.iterancestors("{*}file"), unit), "source-language", "target-language"


def _languages(unit: xml.Node) -> Languages:
    header, source, target = _header(unit)
    return header.get(source, ""), header.get(target, "")


def _segments(unit: xml.Node) -> list[_Segment]:
    target = xml.child(unit, "target")
    sources, targets = _marks(xml.child(unit, "seg-source")), _marks(target)
    # A target without marks cannot be split, so its unit is read as one segment.
    if sources and (targets or not xml.content(target).strip()):
        trados = {_trados_id(seg.get("id", "")): seg for seg in unit.iterfind("{*}seg-defs/{*}seg")}
        found = [
            _Segment(mid, mark, targets.get(mid), unit, trados.get(_trados_id(mid)))
            for mid, mark in sources.items()
        ]
    else:
        found = [
            _Segment(holder.get("id", str(n)), source, xml.child(holder, "target"), holder)
            for n, holder in enumerate(xml.children(unit, "segment") or [unit], 1)
            if (source := xml.child(holder, "source")) is not None
        ]
    name = unit.get("id")
    if len(found) == 1:
        return [found[0]._replace(id=name)]
    return [segment._replace(id=f"{name}/{segment.id}") for segment in found]


def _trados_id(written: str) -> str:
    """The id of a segment that was split has a space, which Trados may escape."""
    return written.replace("_x0020_", " ")


def _marks(node: xml.Node | None) -> dict[str, xml.Node]:
    """Return the ``<mrk>`` elements that split an XLIFF 1.2 side into segments, by their ids."""
    marks = () if node is None else node.iter("{*}mrk")
    return {mark.get("mid", ""): mark for mark in marks if mark.get("mtype") == "seg"}


def _protections(unit: xml.Node) -> dict[xml.Node, tuple[bool, str | None]]:
    """Find the XLIFF 2 segments that begin inside an ``<sm translate="no"/>`` of an earlier one.

    Returns:
        For each such ``<segment>``, whether all of it is protected, and otherwise the id of the
        marker whose ``<em/>`` ends the protection.
    """
    found = {}
    open_ids: set[str | None] = set()
    for part in xml.children(unit, "segment", "ignorable"):
        inherited, last_ended = set(open_ids), None
        source = xml.child(part, "source")
        for marker in () if source is None else source.iter("{*}sm", "{*}em"):
            if marker.get("translate") == "no":
                open_ids.add(marker.get("id"))
            elif xml.name(marker) == "em":
                open_ids.discard(marker.get("startRef"))
                if marker.get("startRef") in inherited:
                    last_ended = marker.get("startRef")
        if inherited:
            found[part] = bool(inherited & open_ids), last_ended
    return found


def _set_targets(
    unit: xml.Node, targets: Iterator[str | None], language: str, is_new: bool
) -> None:
    """Take one of `targets` for each segment of `unit`, and write those that are not None."""
    segments = _segments(unit)
    texts = [next(targets) for _ in segments]
    if all(text is None for text in texts):
        return
    header, _, attribute = _header(unit)
    if language and not header.get(attribute):
        header.set(attribute, language)
    marks = _target_marks(unit) if xml.name(segments[0].source) == "mrk" else {}
    for segment, text in zip(segments, texts, strict=True):
        if text is None:
            continue
        target = marks[segment.source.get("mid", "")] if marks else _target(segment.holder)
        if xml.set_content(target, text):
            xliff_states.mark_for_review(segment.holder, segment.trados, is_new)


def _target(holder: xml.Node) -> xml.Node:
    """Return the ``<target>`` of a segment or a unit, adding it if there is none."""
    target = xml.child(holder, "target")
    if target is None:
        target = xml.add_after(xml.children(holder, "source", "seg-source")[-1], "target")
    return target


def _target_marks(unit: xml.Node) -> dict[str, xml.Node]:
    """Return the target's ``<mrk>`` for each segment, adding an empty one where it is missing."""
    segmented = xml.child(unit, "seg-source")
    marks = _marks(_target(unit))
    if not marks:  # copy the source, to keep the spaces and the codes between the segments
        xml.set_content(_target(unit), xml.content(segmented))
        for mark in _marks(_target(unit)).values():
            mark[:], mark.text = [], None
        return _marks(_target(unit))
    previous = None
    for mid, source in _marks(segmented).items():
        if mid not in marks:
            new = xml.add_to(_target(unit), "mrk")
            new.attrib.update(source.attrib)
            if previous is None:
                next(iter(marks.values())).addprevious(new)
                new.tail = source.tail
            else:
                previous.addnext(new)
                before = source.getprevious()
                new.tail, previous.tail = previous.tail, None if before is None else before.tail
            marks[mid] = new
        previous = marks[mid]
    return marks
