"""Write words as numbers for other aligners, so that they cannot split the text differently."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path

from fairseq_align.files.reading import TextFile
from fairseq_align.files.scratch import writing_scratch
from fairseq_align.links.link import Links
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.parallel import Corpus
from fairseq_align.text.punctuation import without_edges

logger = logging.getLogger(__name__)


def write_word_ids(
    corpus: Corpus, source: Path, target: Path, aligner: str, max_words: int
) -> list[bool]:
    """Write the pairs that `aligner` can take. Return, for each pair, whether it was written."""
    ids: dict[str, int] = defaultdict(count().__next__)
    sent = []
    with writing_scratch(), source.open("w") as sources, target.open("w") as targets:
        for number, pair in enumerate(corpus, 1):
            if max(map(len, pair)) > max_words:
                logger.warning(
                    f"{corpus}, line {number}: no links, as {aligner} takes {max_words} words "
                    "at most"
                )
            sent.append(all(0 < len(sentence) <= max_words for sentence in pair))
            if sent[-1]:
                for sentence, file in zip(pair, (sources, targets), strict=True):
                    file.write(
                        " ".join([str(ids[_normalized(word)]) for word in sentence.words]) + "\n"
                    )
    if any(sent):
        logger.info(f"Labelling {sum(sent):,} pairs with {aligner}")
    return sent


def links_by_line(
    sent: list[bool], forward: Path, reverse: Path, flip_reverse: bool = False
) -> Iterator[tuple[Links, Links]]:
    """Yield an aligner's forward and reverse links for each pair. Pairs not `sent` get none."""
    forwards, reverses = _read(forward, False), _read(reverse, flip_reverse)
    for was_sent in sent:
        yield (next(forwards), next(reverses)) if was_sent else (frozenset(), frozenset())


def _read(path: Path, flip: bool) -> Iterator[Links]:
    for links in LinkFile(TextFile(str(path)), base=0, flip=flip):
        yield links.sure


@lru_cache(1 << 16)
def _normalized(word: str) -> str:
    """Return `word` without case and outer punctuation, so that "House," counts as "house"."""
    word = unicodedata.normalize("NFC", word).casefold()
    start, end = without_edges(word, (0, len(word)))
    return word[start:end]
