import numpy as np
import pytest
from fairseq.data import Dictionary

from fairseq_align.generation.extraction import PairAttention
from fairseq_align.generation.printed import printed_words
from fairseq_align.generation.windows import read_in_windows

# Source subwords a1 a2 b, then the end of the sentence; target subwords x1 x2 y.
ATTENTION = np.array([[0.1, 0.6, 0.2, 0.1], [0.2, 0.1, 0.5, 0.2], [0.1, 0.0, 0.2, 0.7]], np.float32)


@pytest.mark.parametrize(
    ("null", "links"), [(False, {(0, 0), (1, 0), (1, 1)}), (True, {(0, 0), (1, 0)})]
)
def test_words_are_linked_if_any_subwords_are(null, links):
    assert PairAttention(ATTENTION, null, [0, 0, 1], [0, 0, 1]).links() == links


def test_word_attention_sums_sources_and_averages_targets():
    found = PairAttention(ATTENTION, True, [0, 0, 1], [0, 0, 1]).word_attention()
    np.testing.assert_allclose(found, [[0.5, 0.35], [0.1, 0.2]], rtol=1e-6)


def test_tokens_that_are_not_printed_get_no_links():
    attention = PairAttention(ATTENTION, False, [0, 0, 1], [0, -1, 1])
    assert attention.links() == {(0, 0), (1, 1)}
    np.testing.assert_allclose(attention.word_attention(), [[0.7, 0.2], [0.1, 0.2]], rtol=1e-6)


@pytest.mark.parametrize(
    ("tokens", "remove_bpe", "words"),
    [
        ("▁a b ▁c", None, [0, 1, 2]),
        ("▁a b ▁ c ▁ ▁d ▁", "sentencepiece", [0, 0, 1, 1, 2, 2, -1]),
        ("b <unk> <s> ▁c", "sentencepiece", [0, 0, -1, 1]),
        ("▁a ▁ \u00a0 ▁c", "sentencepiece", [0, 1, 1, 2]),
        ("a@@ b <unk> c@@", "@@ ", [0, 0, 1, 2]),
        ("a@@ b c", "subword_nmt", [0, 0, 1]),
        ("a b_EOW c_EOW", "_EOW", [0, 0, 1]),
    ],
)
def test_tokens_find_their_printed_word(tokens, remove_bpe, words):
    dictionary = Dictionary()
    ids = [dictionary.add_symbol(token) for token in tokens.split(" ")]
    assert printed_words(ids, dictionary, remove_bpe) == words


def walk(read, sources, targets, width):
    return read_in_windows(lambda at: [read(*at[0])], {0: (sources, targets)}, width)[0]


def test_windows_follow_a_diagonal_that_bends():
    # In the middle, the alignment is 60 source tokens from the diagonal. A window has only 40.
    truth = np.concatenate([np.arange(400) * 0.85, 340 + np.arange(400) * 1.15]).astype(int)

    def read(columns, rows):
        assert max(columns.stop - columns.start, rows.stop - rows.start) <= 40
        hits = truth[rows, None] == np.arange(columns.start, columns.stop)
        return np.column_stack([hits, ~hits.any(1)]).astype(np.float32)

    assert walk(read, 800, 800, 40).argmax(1).tolist() == truth.tolist()


@pytest.mark.parametrize("sources", [1, 2, 17, 500])
@pytest.mark.parametrize("targets", [1, 2, 17, 500])
def test_windows_cover_every_row_of_any_shape(sources, targets):
    def read(columns, rows):
        width = columns.stop - columns.start
        assert 0 < width <= 16 and columns.stop <= sources
        return np.random.default_rng(0).dirichlet(np.ones(width + 1), rows.stop - rows.start)

    np.testing.assert_allclose(walk(read, sources, targets, 16).sum(1), 1, rtol=1e-5)
