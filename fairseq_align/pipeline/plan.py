"""What `train` is asked to do, and how to tell whether two requests are the same."""

import hashlib
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_align.errors import UsageError
from fairseq_align.pipeline.sources import Sources
from fairseq_align.text.gold import GoldPair


@dataclass(frozen=True)
class Plan:
    """What the user asked for.

    Args:
        started: when the command began, by ``time.monotonic``.
        importing: the seconds that importing fairseq took; each direction will take as long.
    """

    sources: Sources
    out: Path
    started: float
    importing: float
    preset: str | None = None
    vocabulary: int | None = None
    minutes: float | None = None
    gold: list[GoldPair] = field(default_factory=list)
    choose_by_gold: bool = False
    parent: Path | None = None
    device: str | None = None
    fairseq_flags: list[str] = field(default_factory=list)


def fingerprint(plan: Plan) -> dict[str, Any]:
    """All that shapes the result. Names that begin with "the" stand for digests of contents."""
    sources, labels = plan.sources, plan.sources.labels

    def digest(parts: Any) -> str:
        total = hashlib.sha256()
        for part in parts:
            total.update(part if isinstance(part, bytes) else f"{part}\n".encode())
        return total.hexdigest()

    def gold_digest(gold: Iterable[GoldPair]) -> str:
        return digest(part for s, t, links in gold for part in (s.text, t.text, links))

    if not isinstance(labels, str) and labels.file.is_stream:
        raise UsageError("`train` reads --labels more than once, so it must be a file, not a pipe")
    parent_files = sorted(chain(*map(plan.parent.glob, ("*.pt", "*.npz")))) if plan.parent else []
    return {
        "the training text": sources.train.digest,
        "the --valid text": sources.valid and sources.valid.digest,
        "the --labels": labels if isinstance(labels, str) else digest(labels),
        "the --terms": sources.terms and digest(sources.terms.terms),
        "the --gold": gold_digest(plan.gold),
        "the --train-gold": gold_digest(sources.gold.values()) if sources.gold else None,
        "--encoder": sources.encoder,
        "the --from model": digest(map(Path.read_bytes, parent_files)),
        "--source-lang and --target-lang": " ".join(sources.languages),
        "--tokenize": sources.train.tokenize,
        "--preset": plan.preset,
        "--vocab-size": plan.vocabulary,
        "--minutes": plan.minutes,
        "--choose-by-gold": plan.choose_by_gold,
        "flags after --": shlex.join(plan.fairseq_flags),
    }
