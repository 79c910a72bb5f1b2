"""Drawing the links of one pair as a figure for a paper."""

from pathlib import Path
from typing import Any

from fairseq_align.errors import InputError
from fairseq_align.links.link import Links, PairLinks
from fairseq_align.view.figures import figure
from fairseq_align.view.scene import ShownPair

_CELL_INCHES, _LETTER_INCHES = 0.24, 0.075
_MOST_WORDS, _MOST_LETTERS = 200, 30
_MARKS: dict[str, dict[str, Any]] = {
    "link": {"marker": "o", "color": "#0b5cad"},
    "right": {"marker": "o", "color": "#0b5cad"},
    "wrong": {"marker": "x", "color": "#c2410c"},
    "missed": {"marker": "o", "facecolors": "none", "edgecolors": "#333333"},
}


def draw_pair(pair: ShownPair, names: list[str], path: Path) -> None:
    """Draw a matrix for the user's links, one for each system, and one for each attention layer."""
    systems = list(zip(names, pair.systems, strict=True))
    if pair.correction:
        systems = [("corrected", pair.correction.links), *(s for s in systems if s[1].all)]
    source, target = ([_short(word) for word in side] for side in (pair.source, pair.target))
    if not all(0 < len(side) <= _MOST_WORDS for side in (source, target)):
        raise InputError(
            f"line {pair.line} has {len(source)} and {len(target)} words, and a figure takes 1 to "
            f"{_MOST_WORDS} on each side. Choose another --line"
        )
    layers = [
        (f"{direction}, layer {number}", heads.mean(0))
        for direction, attention in pair.attention.items()
        for number, heads in enumerate(attention)
    ]
    count = len(systems) + len(layers)
    columns = min(count, max(len(systems), 4))
    rows = -(-count // columns)
    margins = [_LETTER_INCHES * max(map(len, side)) + 0.4 for side in (source, target)]
    width = max(columns * (_CELL_INCHES * len(target) + margins[0]), 3.5)
    with figure(path, width, rows * (_CELL_INCHES * len(source) + margins[1] + 0.3) + 0.4) as drawn:
        panels = [drawn.add_subplot(rows, columns, n + 1, aspect="equal") for n in range(count)]
        for panel, (_, links) in zip(panels, systems, strict=False):
            _draw_links(panel, links.all, pair.gold)
        for panel, (_, attention) in zip(panels[len(systems) :], layers, strict=True):
            panel.imshow(attention, cmap="Blues", vmin=0, vmax=1)
        for panel, (title, _) in zip(panels, [*systems, *layers], strict=True):
            panel.set(xlim=(-0.5, len(target) - 0.5), ylim=(len(source) - 0.5, -0.5))
            panel.set_title(title if count > 1 else "", fontsize="medium")
            panel.set_xticks(range(len(target)), target, rotation=90)
            panel.set_yticks(range(len(source)), source)
            panel.set_xticks([n + 0.5 for n in range(len(target) - 1)], minor=True)
            panel.set_yticks([n + 0.5 for n in range(len(source) - 1)], minor=True)
            panel.tick_params(which="both", length=0, labelsize=9)
            panel.grid(which="minor", color="#dddddd", linewidth=0.5)
        if pair.gold is not None:
            marks = panels[0].get_legend_handles_labels()
            drawn.legend(*marks, loc="outside lower center", ncols=4, frameon=False, fontsize=9)


def _draw_links(panel: Any, links: Links, gold: PairLinks | None) -> None:
    kinds = {"link": links}
    if gold is not None:
        _scatter(panel, gold.possible, "possible", marker="s", color="#e3e3e3", s=190)
        kinds = {
            "right": links & gold.all,
            "wrong": links - gold.all,
            "missed": gold.sure - links,
        }
    for kind, cells in kinds.items():
        _scatter(panel, cells, kind, s=60, **_MARKS[kind])


def _scatter(panel: Any, links: Links, label: str, **style: Any) -> None:
    cells = sorted(links)
    panel.scatter([j for _, j in cells], [i for i, _ in cells], label=label, **style)


def _short(word: str) -> str:
    word = "".join(c if c >= " " else "\ufffd" for c in word)  # XML cannot hold control characters
    return word if len(word) <= _MOST_LETTERS else f"{word[: _MOST_LETTERS - 1]}…"
