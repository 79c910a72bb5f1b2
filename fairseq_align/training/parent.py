"""What a new model takes over from the one that ``--from`` names."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_align.aligners import HMM_FILE
from fairseq_align.data.sources import UNNAMED
from fairseq_align.data.vocabulary import Symbols, Vocabulary
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.inference.manifest import HmmEntry, Manifest
from fairseq_align.text.parallel import Corpus
from fairseq_align.text.preparation import dictionary_path
from fairseq_align.text.subwords import FILE_NAME, Subwords

if TYPE_CHECKING:
    from fairseq_align.aligners.labeller import Start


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

    def start(self, corpus: Corpus) -> "Start":
        """Give its HMM and link classifier, for a labeller of `corpus`."""
        from fairseq_align.aligners.classifier.model import LinkClassifier  # imports numba
        from fairseq_align.aligners.hmm.model import Hmm
        from fairseq_align.aligners.labeller import Start

        hmm, classifier = self.manifest.hmm, self.manifest.classifier
        return Start(
            Hmm.load(self.folder / HMM_FILE) if hmm else None,
            LinkClassifier.load(self.folder / classifier) if classifier else None,
            has_counted=hmm is not None and corpus.digest in hmm.corpora,
        )


def hmm_entry(parent: Parent | None, corpus: Corpus) -> HmmEntry:
    """Describe an HMM that has counted `corpus`, after all that its `parent` had."""
    before = parent.manifest.hmm.corpora if parent and parent.manifest.hmm else []
    return HmmEntry(list(dict.fromkeys([*before, corpus.digest])))
