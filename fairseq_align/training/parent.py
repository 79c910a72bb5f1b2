"""What a new model takes over from its parent, which is the model folder that ``--from`` names."""

import hashlib
import json
from itertools import islice
from typing import Any

from fairseq_align.files.reading import TextFile
from fairseq_align.storage.folder import Folder
from fairseq_align.storage.manifest import HmmEntry
from fairseq_align.text.preparation import dictionary_path
from fairseq_align.text.splitting import SAMPLE_LINES
from fairseq_align.text.subwords import FILE_NAME, Subwords
from fairseq_align.training.learning import WarmStart, require_same_order
from fairseq_align.training.sources import Sources
from fairseq_align.training.vocabulary import Symbols, Vocabulary


def inherited_vocabulary(parent: Folder | None) -> Vocabulary | None:
    """Return the subwords and the dictionaries of the parent's networks, if it has any."""
    if parent is None or not parent.manifest.components.networks:
        return None
    source, target = (
        Symbols.read(TextFile(str(dictionary_path(parent.path, language))))
        for language in parent.manifest.languages
    )
    return Vocabulary(Subwords.load(parent.path / FILE_NAME), (source, target))


def warm_start(parent: Folder | None, sources: Sources) -> WarmStart:
    """Return the parent's HMM, link classifier and student, so that no text is counted twice."""
    if parent is None:
        return WarmStart()
    entry = parent.manifest.components.hmm
    has_classifier = entry or parent.manifest.components.encoder
    classifier = parent.classifier() if has_classifier else None
    # Learning it all again loses nothing, and labels each pair without its own counts.
    if entry is None or _has_nothing_else(entry.corpora, sources):
        return WarmStart(None, classifier, parent.student())
    hmm = parent.hmm()
    require_same_order(hmm, list(islice(sources.train, SAMPLE_LINES)), str(sources.train))
    return WarmStart(hmm, classifier, parent.student(), _digests(sources)[0] in entry.corpora)


def hmm_entry(parent: Folder | None, sources: Sources) -> HmmEntry:
    """Describe the HMM that learns from `warm_start` and `sources`."""
    entry = parent.manifest.components.hmm if parent else None
    before, texts = entry.corpora if entry else [], _digests(sources)
    if _has_nothing_else(before, sources):
        return HmmEntry(texts)
    return HmmEntry(before if texts[0] in before else list(dict.fromkeys([*before, *texts])))


def _has_nothing_else(corpora: list[str], sources: Sources) -> bool:
    return set(corpora) <= {sources.train.digest, *_digests(sources)}


def _digests(sources: Sources) -> list[str]:
    """Return a digest of the corpus as it is split into words, and then one of any gold pairs."""
    corpus = sources.train
    is_tokenized = corpus.splitting.tokenize or corpus.splitting.has_hidden_words
    digests = [_digest([corpus.digest, "tokenized"]) if is_tokenized else corpus.digest]
    if sources.gold:
        digests.append(_digest([pair.words for pair in sources.gold.values()]))
    return digests


def _digest(parts: list[Any]) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
