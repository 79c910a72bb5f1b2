"""What a new model takes over from the one that ``--from`` names."""

import hashlib
import json
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_align.aligners import HMM_FILE
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.inference.manifest import HmmEntry, Manifest
from fairseq_align.text.preparation import dictionary_path
from fairseq_align.text.subwords import FILE_NAME, Subwords
from fairseq_align.training.sources import UNNAMED, Sources
from fairseq_align.training.vocabulary import Symbols, Vocabulary

if TYPE_CHECKING:
    from fairseq_align.aligners.labeller import Start

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parent:
    """A model folder to go on from."""

    folder: Path
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path) -> "Parent":
        """Read its manifest."""
        return cls(folder, Manifest.load(folder))

    def languages(self, named: tuple[str, str]) -> tuple[str, str]:
        """Give those of the new model, whose text has the `named` ones."""
        own = self.manifest.languages
        if named == own[::-1]:
            raise UsageError(f"{self.folder} is {'-'.join(own)}. Give the text in that order")
        return own if named == UNNAMED else named

    def vocabulary(self) -> Vocabulary | None:
        """Give the subwords and dictionaries of its networks, if it has any."""
        if not self.manifest.networks:
            return None
        source, target = (
            Symbols.read(TextFile(str(dictionary_path(self.folder, language))))
            for language in self.manifest.languages
        )
        return Vocabulary(Subwords.load(self.folder / FILE_NAME), (source, target))

    def without_encoder(self) -> "Parent":
        """Give it as ``--no-encoder`` leaves it."""
        return replace(self, manifest=replace(self.manifest, encoder=None, threshold=None))

    def start(self, sources: Sources) -> "Start":
        """Give its HMM and link classifier, for a labeller of `sources`. No text counts twice."""
        from fairseq_align.aligners.classifier.model import LinkClassifier  # imports numba
        from fairseq_align.aligners.hmm.model import Hmm
        from fairseq_align.aligners.labeller import Start

        name, entry = self.manifest.classifier, self.manifest.hmm
        corpus, *others = _texts(sources)
        classifier = LinkClassifier.load(self.folder / name) if name else None
        # Learning it all again loses nothing, and labels each pair without its own counts.
        if entry is None or _has_nothing_else(entry.corpora, sources):
            return Start(None, classifier)
        if corpus in entry.corpora and not set(others) <= set(entry.corpora):
            logger.warning(
                f"the HMM of {self.folder} has counted this text and more, so it stays as it is, "
                "and does not count the pairs of --terms or --train-gold"
            )
        return Start(Hmm.load(self.folder / HMM_FILE), classifier, corpus in entry.corpora)


def hmm_entry(parent: Parent | None, sources: Sources) -> HmmEntry:
    """Describe the HMM that `Parent.start` leads to."""
    before = parent.manifest.hmm.corpora if parent and parent.manifest.hmm else []
    texts = _texts(sources)
    if _has_nothing_else(before, sources):
        return HmmEntry(texts)
    return HmmEntry(before if texts[0] in before else list(dict.fromkeys([*before, *texts])))


def _has_nothing_else(corpora: list[str], sources: Sources) -> bool:
    return set(corpora) <= {sources.train.digest, *_texts(sources)}


def _texts(sources: Sources) -> list[str]:
    """Give a digest of the corpus as it is split into words, and then of any terms and gold."""
    corpus = sources.train
    more = sources.terms and sources.terms.terms, [pair.words for pair in sources.gold.values()]
    first = _digest([corpus.digest, "tokenized"]) if corpus.tokenize else corpus.digest
    return [first, *map(_digest, filter(None, more))]


def _digest(parts: Any) -> str:
    return hashlib.sha256(json.dumps(list(parts)).encode()).hexdigest()
