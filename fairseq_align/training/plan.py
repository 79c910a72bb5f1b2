"""What `train` is asked to do, and how to tell whether two requests are the same."""

import hashlib
import logging
import shlex
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.errors import InputError, UsageError
from fairseq_align.text.gold import GoldPair
from fairseq_align.training.parent import Parent
from fairseq_align.training.sources import Sources

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """What the user asked for.

    Args:
        started: when the command began, by ``time.monotonic``.
    """

    sources: Sources
    out: Path
    networks: bool = True
    started: float = field(default_factory=time.monotonic)
    preset: str | None = None
    vocabulary: int | None = None
    minutes: float | None = None
    gold: list[GoldPair] = field(default_factory=list)
    choose_by_gold: bool = False
    parent: Parent | None = None
    device: str | None = None
    fairseq_flags: list[str] = field(default_factory=list)

    def sources_until(self, share: float) -> Sources:
        """Give them with a deadline for labelling, at this `share` of any ``--minutes``."""
        deadline = self.minutes and self.started + 60 * self.minutes * share
        return replace(self.sources, deadline=deadline)

    def check(self) -> None:
        """Refuse what would be ignored, or could not be learned from."""
        sources = self.sources
        of_networks: dict[str, Any] = {"--preset": self.preset, "--vocab-size": self.vocabulary}
        if self.networks:
            if self.parent and self.parent.manifest.networks and (flags := _given(of_networks)):
                raise UsageError(
                    f"--from keeps that model's networks and subwords, so drop {flags}"
                )
            return
        of_networks |= {"--valid": sources.valid, "--choose-by-gold": self.choose_by_gold}
        if flags := _given(of_networks | {"the flags after --": self.fairseq_flags}):
            raise UsageError(f"--no-networks leaves no use for {flags}")
        if sources.labels not in (HMM, ENCODER):
            raise UsageError(
                f"--no-networks saves only the {HMM} and an {ENCODER}, so drop --labels. "
                "For the links of another aligner, use `fairseq-align label`"
            )
        if not any(map(all, sources.train)):
            raise InputError(f"{sources.train} has no pair with words on both sides")
        if self.minutes and not sources.encoder:
            logger.warning("--minutes changes nothing without networks or an encoder")


def _given(options: dict[str, Any]) -> str:
    return " and ".join(name for name, value in options.items() if value)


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
    folders = [plan.parent.folder] if plan.parent else []
    parent_files = sorted(chain(*(f.glob(kind) for f in folders for kind in ("*.pt", "*.npz"))))
    return {
        "the training text": sources.train.digest,
        "the --valid text": sources.valid and sources.valid.digest,
        "the --labels": labels if isinstance(labels, str) else digest(labels),
        "the --terms": sources.terms and digest(sources.terms.terms),
        "the --gold": gold_digest(plan.gold),
        "the --train-gold": gold_digest(sources.gold.values()) if sources.gold else None,
        "--encoder": sources.encoder and sources.encoder.name,
        "the --from model": digest(map(Path.read_bytes, parent_files)),
        "--source-lang and --target-lang": " ".join(sources.languages),
        "--tokenize": sources.train.tokenize,
        "--preset": plan.preset,
        "--vocab-size": plan.vocabulary,
        "--minutes": plan.minutes,
        "--choose-by-gold": plan.choose_by_gold,
        "flags after --": shlex.join(plan.fairseq_flags),
    }
