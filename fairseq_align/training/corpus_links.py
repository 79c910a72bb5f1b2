"""Writing ``MODEL.links``, the links of the training text."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairseq_align.apps.batches import given_pair, map_batches
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import write_lines
from fairseq_align.links.link import PairLinks
from fairseq_align.model import Model
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.results import alignment_of
from fairseq_align.text.words import Pair, word_pair
from fairseq_align.training.sources import Sources

logger = logging.getLogger(__name__)


def write_corpus_links(
    found: Iterable[tuple[Pair, PairLinks]], sources: Sources, path: Path
) -> None:
    """Write a line for each pair. A pair of ``--train-gold`` has its gold links."""
    corpus = sources.train
    results = progress(_with_gold_links(found, sources), "Aligning", corpus.size)
    if corpus.splitting.has_hidden_words:
        logger.info("Spaces do not separate this text's words, so its links come as JSON lines")
        write_lines((alignment_of(*pair, links).to_json() for pair, links in results), path)
    else:
        write_lines((str(links) for _, links in results), path)


def model_links(model: Model, sources: Sources) -> Iterator[tuple[Pair, PairLinks]]:
    """Yield each pair of the corpus with the links that a trained `model` gives it."""
    logger.info("Aligning the training text")
    corpus, ensemble, options = sources.train, model.ensemble, model.symmetrization()

    def align(batch: list[tuple[int, tuple[str, str]]]) -> Iterator[PairLinks]:
        pairs = ((line, corpus.splitting.split_pair(texts)) for line, texts in batch)
        return ensemble.align([given_pair(ensemble, pair, line) for line, pair in pairs], options)

    batches = line_batches(enumerate(corpus.texts(), 1))
    return zip(corpus, map_batches(align, batches, ensemble, options, corpus.size), strict=True)


def _with_gold_links(
    found: Iterable[tuple[Pair, PairLinks]], sources: Sources
) -> Iterator[tuple[Pair, PairLinks]]:
    gold = sources.gold
    by_words = {pair.words: pair for pair in gold.values()}
    for index, (pair, links) in enumerate(found):
        words = word_pair(*pair) if gold else None
        # A pair that the corpus repeats may have been corrected in more than one way.
        if index in gold and gold[index].words == words:
            yield pair, gold[index].links
        else:
            yield pair, by_words[words].links if words in by_words else links
