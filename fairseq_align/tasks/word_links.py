"""Detecting links between words that were given with text that is split into subwords."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from fairseq_align.errors import InputError
from fairseq_align.tasks.linked_dataset import LinkedDataset
from fairseq_align.text.word_marks import WordMarks

_SAMPLE_PAIRS, _FEWEST_SENTENCES = 500, 10


def refuse_word_links(dataset: LinkedDataset, path: str) -> None:
    """Refuse a dataset whose links count words, where they should count subwords.

    Such links are never out of range. But no index reaches the number of words in its sentence, and
    the highest index is often that of the last word.
    """
    marks = [WordMarks.of(d.symbols) for d in (dataset.src_dict, dataset.tgt_dict)]
    sentences = ending_at_last_word = 0
    for pair in np.unique(np.linspace(0, len(dataset) - 1, _SAMPLE_PAIRS, dtype=int)).tolist():
        links = dataset.links(pair)
        for side, tokens in enumerate(dataset.text(pair) if len(links) else ()):
            words, last = _count_words(tokens, marks[side]), links[:, side].max()
            if words < len(tokens):
                if last >= words:
                    return
                sentences += 1
                ending_at_last_word += last == words - 1
    if sentences >= _FEWEST_SENTENCES and 2 * ending_at_last_word >= sentences:
        raise InputError(
            f"{path} has links between words, but the text is split into subwords: in {sentences} "
            "sentences that were checked, no index passes the number of words. Convert them from "
            "the text before splitting, with `fairseq-align prepare SRC TGT --labels LINKS "
            "--srcdict DICT` and --bpe-codes or --sentencepiece-model"
        )


def _count_words(tokens: Sequence[int], marks: WordMarks) -> int:
    return len(tokens) - sum(marks.continues[a] and marks.follows[b] for a, b in pairwise(tokens))
