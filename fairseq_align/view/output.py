"""Choosing between a page and a figure."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.results import Alignment
from fairseq_align.view.figures import SUFFIXES, require_drawable
from fairseq_align.view.matrix import draw_pair
from fairseq_align.view.page import write_page
from fairseq_align.view.scene import Scene


def write_view(
    alignments: Iterable[Alignment] | Mapping[str, Iterable[Alignment]],
    path: str | os.PathLike[str],
    *,
    gold: str | os.PathLike[str] | None = None,
    line: int | None = None,
) -> None:
    """Write an HTML page, or to a ``.png``, ``.svg`` or ``.pdf`` a figure of one pair.

    Args:
        alignments: those of one system, or of several by name.
        gold: a file of the right links.
        line: show only this pair, counted from 1. A figure shows the first by default.
    """
    systems = alignments if isinstance(alignments, Mapping) else {"links": alignments}
    if not systems:
        raise UsageError("there are no alignments to show")
    scene = Scene.of(systems, LinkFile(TextFile(os.fspath(gold))) if gold else None)
    write_scene(narrowed(scene, Path(path), line), Path(path))


def is_figure(path: Path) -> bool:
    """Refuse a name that is neither a page's nor a figure's."""
    if path.suffix.lower() in SUFFIXES:
        require_drawable(path)
    elif path.suffix.lower() not in (".html", ".htm", ""):
        raise UsageError(f"cannot write {path}. End its name in .html, {', '.join(SUFFIXES)}")
    return path.suffix.lower() in SUFFIXES


def narrowed(scene: Scene, path: Path, line: int | None) -> Scene:
    """Keep only the pair that is asked for. A figure always has just one."""
    if not is_figure(path) and line is None:
        return scene
    line = 1 if line is None else line
    if not 1 <= line <= len(scene.pairs):
        raise UsageError(f"there is no line {line}: the text has {len(scene.pairs)}")
    return replace(scene, pairs=[scene.pairs[line - 1]])


def write_scene(scene: Scene, path: Path) -> None:
    """Write a page or a figure, by the suffix of `path`."""
    if is_figure(path):
        draw_pair(scene.pairs[0], scene.names, path)
    else:
        write_page(scene, path)
