"""Pairs share batches to save time and memory. That must not change their links."""

from itertools import chain

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, lines

import fairseq_align
from fairseq_align.aligners.nmt import networks
from fairseq_align.generation import forced
from fairseq_align.runtime import matmul
from fairseq_align.runtime.streaming import by_lengths, runs


@pytest.fixture(scope="module")
def model():
    return fairseq_align.load(FORMAT_2_MODEL, device="cpu")


def paragraphs(*sizes):
    return [tuple(" ".join(lines(side)[:size]) for side in (ENGLISH, FRENCH)) for size in sizes]


def record(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(
        owner, name, lambda *args, **more: calls.append(args) or original(*args, **more)
    )
    return calls


@given(st.lists(st.tuples(st.integers(1, 80), st.integers(1, 80))), st.integers(1, 500))
def test_each_pair_is_in_one_batch_that_fits(sizes, budget):
    batches = list(by_lengths(sizes, budget))
    assert sorted(chain(*batches)) == list(range(len(sizes)))
    for batch in batches:
        assert len(batch) == 1 or len(batch) * (max(max(sizes[n]) for n in batch) + 1) <= budget


def test_pairs_are_grouped_by_both_sides_in_powers_of_two():
    sizes = [(9, 9), (2, 9), (9, 2), (2, 2)] * 4
    assert all(len({sizes[n] for n in batch}) == 1 for batch in by_lengths(sizes, 40))
    assert sorted(map(len, by_lengths([(9, 9)] * 21, 100))) == [5, 8, 8]


def test_runs_end_at_the_budget_or_the_last_item():
    assert list(runs([4, 5, 1, 20, 3], 10)) == [slice(0, 3), slice(3, 4), slice(4, 5)]
    assert list(runs([], 10)) == []


def test_long_pairs_share_batches_and_keep_their_own_links(model, monkeypatch):
    pairs, passes = paragraphs(9, 1, 12, 10, 11), record(monkeypatch, forced, "read_choices")
    alone = [model.align(*pair, symmetrize="union") for pair in pairs]
    apart = len(passes)
    assert apart > 4 * len(pairs)  # which shows that the pairs were read in windows
    together = list(model.align_all(pairs, symmetrize="union"))
    assert len(passes) - apart < apart / 2
    for ours, theirs in zip(together, alone, strict=True):
        assert ours.links == theirs.links
        np.testing.assert_allclose(ours.confidences, theirs.confidences, atol=2e-4)


def test_a_batch_of_paragraphs_is_read_a_few_at_a_time(model, monkeypatch):
    pairs = [*paragraphs(9, 10), ("", "x"), *paragraphs(11, 12)]
    expected = list(map(str, model.align_all(pairs)))
    monkeypatch.setattr(networks, "_CELLS_AT_ONCE", 1000)
    calls = record(monkeypatch, forced.ForcedAligner, "read_each")
    assert list(map(str, model.align_all(pairs))) == expected
    assert {len(held) for _, held, _ in calls} == {1}


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN here")
def test_onednn_is_given_few_shapes(monkeypatch):
    monkeypatch.setattr(matmul, "prefers_onednn", lambda: True)
    compiled = record(monkeypatch, torch.ops.mkldnn, "_linear_pointwise")
    with torch.no_grad():
        for rows in range(1, 1500):
            matmul.linear(torch.ones(rows, 2), torch.ones(2, 2))
    assert 0 < len(compiled) < 100
