"""One HTML file with its style, script and data inside. The script makes only the pairs in view."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from fairseq_align.files.writing import write_lines
from fairseq_align.view.scene import Scene, ShownPair


def write_page(scene: Scene, path: Path) -> None:
    """Write the whole page, which fetches nothing."""
    page, style, script = (
        files(__package__).joinpath(f"page.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "css", "js")
    )
    data = {"names": scene.names, "pairs": list(map(_record, scene.pairs))}
    # Without "<", no sentence can end the element that holds the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    digest = _base64(hashlib.sha256(script.encode()).digest())
    whole = Template(page).substitute(style=style, script=script, data=text, digest=digest)
    write_lines([whole], str(path))


def _record(pair: ShownPair) -> dict[str, Any]:
    record: dict[str, Any] = {
        "line": pair.line,
        "source": pair.source,
        "target": pair.target,
        "systems": [
            [[*link, round(c, 3)] for link, c in links.confidences.items()]
            for links in pair.systems
        ],
    }
    if pair.gold is not None:
        record |= {"sure": sorted(pair.gold.sure), "possible": sorted(pair.gold.possible)}
    if pair.attention:
        record["attention"] = {
            direction: {
                "layers": weights.shape[0],
                "heads": weights.shape[1],
                "bytes": _base64((255 * weights.clip(0, 1)).round().astype(np.uint8).tobytes()),
            }
            for direction, weights in pair.attention.items()
        }
    return record


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
