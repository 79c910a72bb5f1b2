"""TMX translation memories, whose units may each have any languages."""

from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape, quoteattr

from fairseq_align.errors import UsageError
from fairseq_align.formats import xml
from fairseq_align.formats.interface import Adapter, Languages
from fairseq_align.runtime.version import version
from fairseq_align.text.languages import tag, varieties
from fairseq_align.text.markup import XML
from fairseq_align.text.units import Unit

_OUR_ID = "fairseq-align"
_MACHINE_IDS = (_OUR_ID, "MT!")  # the second is how Trados and other tools sign machine translation


class Tmx(Adapter):
    """A unit without a ``tuid`` has its number as its id."""

    def languages(self) -> list[str]:
        """Return the languages of all the units, with the header's source language first."""
        source = ""
        found: dict[str, str] = {}
        for node in xml.stream(self.file, ("tmx",), "header", "tu"):
            source = source or node.get("srclang", "")
            found.update((tag(code), code) for code in _variants(node) if tag(code) not in found)
        first = varieties(found.values(), source)
        return sorted(found.values(), key=lambda code: code not in first)

    def has(self, own: list[str], wanted: Languages, to_translate: bool) -> bool:
        """Return whether the file has both languages. To translate, it needs only the source."""
        return all(varieties(own, code) for code in wanted[: 1 if to_translate else 2])

    def units(self, languages: Languages) -> Iterator[Unit]:
        """Yield each ``<tu>``. If it lacks one of the languages, that side is empty."""
        for number, node in enumerate(xml.stream(self.file, ("tmx",), "tu"), 1):
            sides = self._sides(node, languages)
            source, target = (xml.content(xml.child(side, "seg")) for side in sides)
            name = node.get("tuid") or str(number)
            places = self.places(node.sourceline or 1, name)
            is_unreviewed = any(_is_by_machine(side, node) for side in sides if side is not None)
            yield Unit(
                source,
                target,
                places,
                XML,
                name,
                is_open=not target.strip(),
                state="changed by machine" if is_unreviewed else "",
                is_unreviewed=is_unreviewed,
            )

    def write(
        self, languages: Languages, targets: Iterable[str | None], destination: str, is_new: bool
    ) -> None:
        """Write the memory, with our name as the ``creationid`` or ``changeid`` of each change."""
        with xml.rewriting(self.file, destination) as root:
            for node, text in zip(list(root.iter("{*}tu")), targets, strict=True):
                source, target = self._sides(node, languages)
                if text is None or source is None:
                    continue
                signature = "changeid"
                if target is None:
                    target = xml.add_after(xml.children(node, "tuv")[-1], "tuv")
                    target.set("lang" if "lang" in source.attrib else xml.LANG, languages[1])
                    signature = "creationid"
                segment = xml.child(target, "seg")
                if segment is None:
                    segment = xml.add_to(target, "seg")
                if xml.set_content(segment, text):
                    target.set(signature, _OUR_ID)

    def _sides(self, node: xml.Node, languages: Languages) -> list[xml.Node | None]:
        variants, sides = _variants(node), []
        for wanted, other in (languages, languages[::-1]):
            codes = varieties((code for code in variants if tag(code) != tag(other)), wanted)
            if len(codes) > 1:
                raise UsageError(
                    f"{self.file}, line {node.sourceline}: {wanted} may be {' or '.join(codes)}. "
                    "Choose one with --languages"
                )
            sides.append(variants[codes[0]] if codes else None)
        return sides


def new_memory(pairs: Iterable[tuple[str, str, float]], languages: Languages) -> Iterator[str]:
    """Yield the lines of a TMX 1.4 file, from each unit's plain source, target and score."""
    codes = [quoteattr(xml.legal(code).replace("_", "-")) for code in languages]
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<tmx version="1.4">'
    yield (
        f'  <header creationtool="{_OUR_ID}" creationtoolversion="{version()}" segtype="sentence" '
        f'o-tmf="{_OUR_ID}" adminlang="en" srclang={codes[0]} datatype="plaintext"/>'
    )
    yield "  <body>"
    for source, target, score in pairs:
        yield f'    <tu>\n      <prop type="x-score">{score}</prop>'
        for code, text in zip(codes, (source, target), strict=True):
            if text:
                yield f"      <tuv xml:lang={code}><seg>{escape(xml.legal(text))}</seg></tuv>"
        yield "    </tu>"
    yield "  </body>\n</tmx>"


def _is_by_machine(side: xml.Node, unit: xml.Node) -> bool:
    """Return whether the last author of a ``<tuv>`` was a machine."""
    authors = (node.get(key) for node in (side, unit) for key in ("changeid", "creationid"))
    return next(filter(None, authors), None) in _MACHINE_IDS


def _variants(unit: xml.Node) -> dict[str, xml.Node]:
    """Return the ``<tuv>`` elements by language. Before TMX 1.3, ``xml:lang`` was ``lang``."""
    found: dict[str, xml.Node] = {}
    for node in xml.children(unit, "tuv"):
        if code := node.get(xml.LANG) or node.get("lang"):
            found.setdefault(code, node)
    return found
