"""A training run with its inputs open, and how to tell whether two runs are the same."""

import hashlib
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.errors import InputError, UsageError
from fairseq_align.storage.folder import Folder
from fairseq_align.storage.manifest import FORMAT_VERSION, Components, Manifest
from fairseq_align.text.gold import GoldPair
from fairseq_align.training.config import TrainingConfig
from fairseq_align.training.sources import Sources
from fairseq_align.training.translator import Pretrained


@dataclass(frozen=True)
class Plan:
    """A `TrainingConfig`, and the inputs that it names.

    Attributes:
        gold: the development pairs of ``--gold``.
        parent: the model folder of ``--from``.
        started: when the run began, by ``time.monotonic``.
        translator: the pretrained translator of ``--from``.
    """

    config: TrainingConfig
    sources: Sources
    gold: list[GoldPair]
    parent: Folder | None
    started: float
    translator: Pretrained | None = None

    @property
    def inherited(self) -> Components:
        """The parent's components, without an encoder that the user has dropped."""
        components = self.parent.manifest.components if self.parent else Components()
        if self.config.data.encoder is False:
            return Components(components.hmm, components.networks)
        return components

    def deadline(self, share: float) -> float | None:
        """Return the time at which this `share` of any ``--minutes`` is over."""
        minutes = self.config.minutes
        return minutes and self.started + 60 * minutes * share

    def manifest(self, symmetrize: str, components: Components) -> Manifest:
        """Return the manifest of the new model."""
        splitting, languages = self.sources.train.splitting, self.sources.languages
        return Manifest(
            source_lang=languages[0],
            target_lang=languages[1],
            tokenize=bool(splitting.tokenize),
            unspaced=splitting.unspaced,
            symmetrize=symmetrize,
            components=components,
        )

    def check(self) -> None:
        """Refuse options that would be ignored, and text that cannot be learned from."""
        config, sources = self.config, self.sources
        of_networks: dict[str, Any] = {"--preset": config.preset, "--vocab-size": config.vocab_size}
        if config.networks:
            if (self.inherited.networks or self.translator) and (flags := _given(of_networks)):
                raise UsageError(
                    f"--from keeps that model's networks and subwords, so drop {flags}"
                )
            return
        of_networks |= {"--valid": sources.valid, "--choose-by-gold": config.choose_by_gold}
        if flags := _given(of_networks | {"the flags after --": config.fairseq_flags}):
            raise UsageError(f"--no-networks leaves no use for {flags}")
        if sources.labels not in (HMM, ENCODER):
            raise UsageError(
                f"--no-networks saves only the {HMM} and an {ENCODER}, so drop --labels. "
                "For the links of another aligner, use `fairseq-align label`"
            )
        if not any(map(all, sources.train)):
            raise InputError(f"{sources.train} has no pair with words on both sides")

    def fingerprint(self) -> dict[str, Any]:
        """Return all that shapes the result. Keys that begin with "the" have digests as values."""
        config, sources, labels = self.config, self.sources, self.sources.labels
        if not isinstance(labels, str) and labels.file.is_stream:
            raise UsageError("`train` reads --labels more than once, so give a file, not a pipe")
        settings = {
            "the version of fairseq-align": FORMAT_VERSION,
            "the training text": sources.train.digest,
            "the --valid text": sources.valid and sources.valid.digest,
            "the --labels": labels if isinstance(labels, str) else _digest(labels),
            "the --gold": _gold_digest(self.gold),
            "the --train-gold": _gold_digest(sources.gold.values()),
            "--encoder": sources.encoder and sources.encoder.name,
            "the --from model": self.parent and self.parent.digest(),
            "--source-lang and --target-lang": " ".join(sources.languages),
            "--tokenize": sources.train.splitting.tokenize,
            "--preset": config.preset,
            "--vocab-size": config.vocab_size,
            "--minutes": config.minutes,
            "--choose-by-gold": config.choose_by_gold,
            "flags after --": shlex.join(config.fairseq_flags),
        }
        if self.translator:
            settings["the --from translator"] = self.translator.files.spec.fingerprint
            settings["--fine-tune"] = config.fine_tune
        return settings


def _given(options: dict[str, Any]) -> str:
    return " and ".join(name for name, value in options.items() if value)


def _digest(parts: Iterable[object]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(f"{part}\n".encode())
    return total.hexdigest()


def _gold_digest(gold: Iterable[GoldPair]) -> str:
    return _digest(
        part for source, target, links in gold for part in (source.text, target.text, links)
    )
