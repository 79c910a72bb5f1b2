"""Writing links as a page or as a figure."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.links.corrections import corrections_in
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.linked import sentences_of
from fairseq_align.text.results import Alignment, links_of
from fairseq_align.view.figures import SUFFIXES, require_drawable
from fairseq_align.view.matrix import draw_pair
from fairseq_align.view.page import write_page
from fairseq_align.view.scene import Scene


def write_view(
    alignments: Iterable[Alignment] | Mapping[str, Iterable[Alignment]],
    path: str | os.PathLike[str],
    *,
    gold: str | os.PathLike[str] | None = None,
    gold_base: int | None = None,
    flip_gold: bool = False,
    corrections: str | os.PathLike[str] | None = None,
    line: int | None = None,
) -> None:
    """Write an HTML page, or a figure of one pair if `path` ends in .png, .svg or .pdf.

    Args:
        alignments: the alignments of one system, or a mapping from names to those of several.
        gold: a file of the right links.
        gold_base: the index of the first word in `gold`, if the file leaves that in doubt.
        flip_gold: whether `gold` is in target-source order.
        corrections: a file that an earlier page saved. The new page continues from it.
        line: show only this pair, counted from 1. A figure shows the first pair by default.
    """
    given = alignments if isinstance(alignments, Mapping) else {"links": alignments}
    systems = {name: list(each) for name, each in given.items()}
    if not systems:
        raise UsageError("there are no alignments to show")
    first_name, first = next(iter(systems.items()))
    for name, other in systems.items():
        if list(map(_words, other)) != list(map(_words, first)):
            raise InputError(f"{name} and {first_name} do not link the same words")

    gold_file, saved = None, []
    if gold:
        file = TextFile(os.fspath(gold))
        gold_file = LinkFile(file, gold_base, flip_gold, "gold_base=", "flip_gold=")
    if corrections:
        content = corrections_in(TextFile(os.fspath(corrections)))
        if content is None:
            raise InputError(f"{corrections} is not a corrections file that the page saved")
        saved.append(content)
    links = {name: map(links_of, each) for name, each in systems.items()}
    scene = Scene.of(list(map(sentences_of, first)), links, gold_file, saved)
    write_scene(narrowed(scene, Path(path), line), Path(path))


def _words(alignment: Alignment) -> tuple[list[str], list[str]]:
    return alignment.source_words, alignment.target_words


def is_figure(path: Path) -> bool:
    """Return whether `path` names a figure. Refuse it if it names neither a figure nor a page."""
    if path.suffix.lower() in SUFFIXES:
        require_drawable(path)
    elif path.suffix.lower() not in (".html", ".htm", ""):
        raise UsageError(f"cannot write {path}. End its name in .html, {', '.join(SUFFIXES)}")
    return path.suffix.lower() in SUFFIXES


def narrowed(scene: Scene, path: Path, line: int | None) -> Scene:
    """Return `scene` with only the pair on `line`, if one is given. A figure always has one."""
    if not is_figure(path) and line is None:
        return scene
    line = 1 if line is None else line
    if not 1 <= line <= len(scene.pairs):
        raise UsageError(f"there is no line {line}: the text has {len(scene.pairs)}")
    return replace(scene, pairs=[scene.pairs[line - 1]], other_corrections=[])


def write_scene(scene: Scene, path: Path) -> None:
    """Write a page or a figure, depending on the suffix of `path`."""
    if is_figure(path):
        draw_pair(scene.pairs[0], scene.names, path)
    else:
        write_page(scene, path)
