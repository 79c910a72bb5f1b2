"""Writing the page: one HTML file that holds its style, its script and its data."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from fairseq_align.files.writing import write_lines
from fairseq_align.links.link import PairLinks
from fairseq_align.view.scene import Scene, ShownPair, short_hash

_IMPORT = re.compile(r'^import .* from "\./(.*)";\n', re.MULTILINE)


def write_page(scene: Scene, path: Path) -> None:
    """Write the page. It needs no other file and no network."""
    page, style = (_read(f"page.{suffix}") for suffix in ("html", "css"))
    script = "".join(_modules("main.js", set()))
    data = {
        "names": scene.names,
        "size": scene.size,
        "digest": scene.digest,
        "pairs": list(map(_record, scene.pairs)),
        "otherCorrections": [correction.to_record() for correction in scene.other_corrections],
    }
    # Without "<", no sentence can end the element that holds the data.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    digest = _base64(hashlib.sha256(script.encode()).digest())
    whole = Template(page).substitute(style=style, script=script, data=text, digest=digest)
    write_lines([whole], str(path))


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _modules(name: str, seen: set[str]) -> Iterator[str]:
    """Yield the code of a module after that of its imports. In the page, they share one scope."""
    seen.add(name)
    source = _read(f"script/{name}")
    for imported in _IMPORT.findall(source):
        if imported not in seen:
            yield from _modules(imported, seen)
    yield _IMPORT.sub("", source)


def _record(pair: ShownPair) -> dict[str, Any]:
    record: dict[str, Any] = {
        "line": pair.line,
        "source": pair.source,
        "target": pair.target,
        "hash": short_hash([pair.source, pair.target]),
        "systems": list(map(_system_links, pair.systems)),
    }
    if pair.occurrence > 1:
        record["occurrence"] = pair.occurrence
    if pair.correction:
        record["correction"] = pair.correction.to_record()
    if pair.gold is not None:
        record |= {"sure": sorted(pair.gold.sure), "possible": sorted(pair.gold.possible)}
    if pair.score is not None:
        record |= {"score": round(pair.score, 4), "flags": pair.flags}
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


def _system_links(links: PairLinks) -> list[list[float | str]]:
    rows: list[list[float | str]] = []
    for link in sorted(links.all):
        rows.append([*link, round(links.confidences.get(link, 1.0), 3)])
        if link in links.possible:
            rows[-1].append("possible")
    return rows


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
