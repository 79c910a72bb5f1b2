"""TBX termbases, of both the 2008 and the 2019 standard."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.formats import xml
from fairseq_align.text.languages import coded_language, language, tag, varieties

_UNWANTED = re.compile("deprecated|superseded|not.?recommended|obsolete|forbidden", re.IGNORECASE)
_PREFERRED = re.compile(r"(?<!non.)(?<!not.)preferred", re.IGNORECASE)
_STATUS = re.compile("status|normativeAuthorization", re.IGNORECASE)


class _Term(NamedTuple):
    text: str
    status: str
    is_exact_variety: bool


def read_tbx(file: TextFile, languages: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each source term of a concept with its best target, which is never a deprecated one."""
    is_unnamed = not any(map(coded_language, languages))  # the model does not know its languages
    seen: dict[str, None] = {}
    for entry in xml.stream(file, ("martif", "tbx"), "termEntry", "conceptEntry"):
        sections = xml.children(entry, "langSet", "langSec")
        seen.update(dict.fromkeys(section.get(xml.LANG, "") for section in sections))
        wanted = list(languages)
        if is_unnamed and len(seen) == 2:
            wanted = list(reversed(seen) if languages == ("tgt", "src") else seen)
        targets = [t for t in _terms(sections, wanted[1]) if not _UNWANTED.search(t.status)]
        if targets:
            best = max(
                targets, key=lambda t: (t.is_exact_variety, bool(_PREFERRED.search(t.status)))
            )
            yield from ((source.text, best.text) for source in _terms(sections, wanted[0]))
    has_both = all(varieties(seen, language(code)) for code in languages)
    if seen and not has_both and not (is_unnamed and len(seen) == 2):
        raise InputError(f"{file} has {', '.join(seen)} terms, not {' and '.join(languages)} ones")


def _terms(sections: list[xml.Node], wanted: str) -> Iterator[_Term]:
    """Yield the terms of a concept in any variety of the `wanted` language."""
    for section in sections:
        code = section.get(xml.LANG, "")
        if language(code) != language(wanted):
            continue
        for node in section.iter("{*}term"):
            if text := " ".join(filter(None, re.split(r"[ \t\r\n]+", node.xpath("string()")))):
                yield _Term(text, _status(node), tag(code) == tag(wanted))


def _status(term: xml.Node) -> str:
    """Return the text of a term's status fields. Other notes may use the same words freely."""
    texts = []
    for node in term.xpath("..//*"):
        # TBX 3 may name the element itself after the field, as in <min:administrativeStatus>.
        field = node.get("type", xml.name(node))
        if field == "termNote" or _STATUS.search(field):
            texts.append(node.text or "")
    return " ".join(texts)


def write_tbx(terms: Iterable[tuple[str, str]], languages: tuple[str, str], out: str) -> None:
    """Write TBX-Basic of 2008, which most tools read, with a concept for each pair of terms."""

    def lines() -> Iterator[str]:
        codes = [quoteattr(code.replace("_", "-")) for code in languages]
        yield '<?xml version="1.0" encoding="UTF-8"?>'
        yield f'<martif type="TBX-Basic" xml:lang={codes[0]}>'
        made = "<fileDesc><sourceDesc><p>fairseq-align lexicon</p></sourceDesc></fileDesc>"
        yield f"<martifHeader>{made}</martifHeader>\n<text><body>"
        for number, pair in enumerate(terms, 1):
            yield f'<termEntry id="c{number}">'
            for code, term in zip(codes, map(escape, map(xml.legal, pair)), strict=True):
                yield f"  <langSet xml:lang={code}><tig><term>{term}</term></tig></langSet>"
            yield "</termEntry>"
        yield "</body></text>\n</martif>"

    write_lines(lines(), out)
