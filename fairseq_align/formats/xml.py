"""Reading and changing XML for XLIFF, TMX and TBX, without loading anything from outside."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeAlias
from xml.sax.saxutils import quoteattr

from lxml import etree
from xopen import xopen

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines

logger = logging.getLogger(__name__)

Node: TypeAlias = etree._Element

LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# Entities are not resolved, so no file or address is ever opened for one.
_OPTIONS: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "strip_cdata": False,
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&(?!#|(?:amp|lt|gt|quot|apos);)[^\s&;]+;")


def name(node: Node) -> str:
    """Return an element's name without its namespace, or "" for a comment or an entity."""
    return node.tag.rpartition("}")[2] if isinstance(node.tag, str) else ""


def children(node: Node | None, *names: str) -> list[Node]:
    """Return the children of `node` that have one of `names`."""
    return [] if node is None else [each for each in node if name(each) in names]


def child(node: Node | None, *names: str) -> Node | None:
    """Return the first child of `node` that has one of `names`."""
    return next(iter(children(node, *names)), None)


def stream(file: TextFile, roots: tuple[str, ...], *names: str) -> Iterator[Node]:
    """Yield each element that has one of `names`, and free it when the next is asked for.

    Args:
        roots: the names that the root element may have.
    """
    options = _parser_options(file, roots)
    with _reading(file) as data:
        for _, node in etree.iterparse(data, tag=[f"{{*}}{each}" for each in names], **options):
            yield node
            node.clear()
            for part in (node, *node.iterancestors()):
                while part.getparent() is not None and part.getprevious() is not None:
                    del part.getparent()[0]


@contextmanager
def rewriting(file: TextFile, destination: str) -> Iterator[Node]:
    """Yield the root of the whole document, and then write the changed document as UTF-8."""
    parser = etree.XMLParser(**_parser_options(file))
    with _reading(file) as data:
        tree = etree.parse(data, parser)
    yield tree.getroot()
    declaration = '<?xml version="1.0" encoding="UTF-8"?>'
    write_lines([declaration, etree.tostring(tree, encoding="unicode")], destination)


def content(node: Node | None) -> str:
    """Return the markup inside an element."""
    if node is None or not (node.text or len(node)):
        return ""
    whole = etree.tostring(node, encoding="unicode", with_tail=False)
    return whole[whole.index(">") + 1 : whole.rindex("<")]


def set_content(node: Node, markup: str) -> bool:
    """Replace `node` by a copy whose content is `markup`. Return whether that was possible."""
    namespaces = "".join(
        f" xmlns{f':{prefix}' if prefix else ''}={quoteattr(address)}"
        for prefix, address in node.nsmap.items()
    )
    # With a DTD that is never read, an entity needs no declaration.
    document = f'<!DOCTYPE new SYSTEM "none"><new{namespaces}>{legal(markup)}</new>'
    try:
        new = etree.fromstring(document, etree.XMLParser(**_OPTIONS))
    except etree.XMLSyntaxError:
        logger.warning(f"line {node.sourceline}: {markup[:60]!r} is not XML, and is not written")
        return False
    new.tag, new.tail = node.tag, node.tail
    new.attrib.update(node.attrib)
    parent = node.getparent()
    assert parent is not None
    parent.replace(node, new)  # copying only the text would lose its CDATA sections
    return True


def add_to(parent: Node, local_name: str) -> Node:
    """Add an element as the last child of `parent`, in the same namespace."""
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, local_name))


def add_after(sibling: Node, local_name: str) -> Node:
    """Add an element after `sibling`, with the same namespace and indentation."""
    parent, previous = sibling.getparent(), sibling.getprevious()
    assert parent is not None
    new = add_to(parent, local_name)
    parent.insert(parent.index(sibling) + 1, new)
    new.tail, sibling.tail = sibling.tail, parent.text if previous is None else previous.tail
    return new


def legal(text: str) -> str:
    """Replace the characters that XML cannot hold."""
    return _NOT_XML.sub("\ufffd", text)


@contextmanager
def _reading(file: TextFile) -> Iterator[IO[bytes]]:
    """Open the file as bytes, since XML declares its own encoding, and explain any error."""
    try:
        with xopen(file.path, "rb", threads=0) as data:
            yield data
    except InputError:
        raise
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? (see xml|line \d).*", "", error.msg or "", flags=re.DOTALL)
        line = max(error.lineno or 1, 1)
        raise file.error(line, f"this is not well-formed XML ({cause}). Export it again") from None
    except Exception as error:  # each of xopen's decompressors has its own error class
        raise InputError(f"{file}: {getattr(error, 'strerror', None) or error}") from None


def _parser_options(file: TextFile, roots: tuple[str, ...] = ()) -> dict[str, Any]:
    """Check the start of the file, and return the options that are safe for parsing all of it."""
    with _reading(file) as data:
        _, root = next(iter(etree.iterparse(data, events=("start",), **_OPTIONS)))
    if roots and name(root) not in roots:
        raise InputError(f"{file} holds <{name(root)}>, but its name says <{roots[0]}>. Rename it")
    declarations = root.getroottree().docinfo.internalDTD
    entities = list(declarations.iterentities()) if declarations else []
    for entity in entities:
        if _REFERENCE.search(entity.content or ""):
            raise InputError(
                f"{file}: the entity {entity.name} holds other entities, which can grow "
                "without limit. Replace it by its text"
            )
    # Trados embeds the original document, which can pass the parser's limit of 10 MB for one text.
    # The limits also guard against entities, so they stay for a file that declares any.
    return {**_OPTIONS, "huge_tree": not entities}
