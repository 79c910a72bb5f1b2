"""The error rate of the links that each layer and head of a network would give."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.generation.heads import require_attention, shape
from fairseq_align.inference.engine import Direction, Engine
from fairseq_align.links.choice import ALL, STEPS, HeadChoice
from fairseq_align.links.link import Links, PairLinks
from fairseq_align.links.score import Score, score_pair
from fairseq_align.links.survey import Survey
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.words import Pair

_PAIRS_AT_ONCE = 64  # each has a matrix for every choice


def probe(
    engine: Engine, gold: Sequence[GoldPair], direction: Direction | None, method: str | None
) -> list[Survey]:
    """Survey each direction, and last the two symmetrized, as `align` would give their links."""
    networks, directions = engine.networks("`probe`"), engine.directions(direction)
    models = [model for name in directions for model in networks.directions[name].models]
    require_attention(models)
    (layers, heads), *others = set(map(shape, models))
    if others:
        raise UsageError("these networks differ in their layers or heads. Probe them one at a time")
    choices = [
        HeadChoice(layer, head, step)
        for step in STEPS
        for layer in _with_all(list(range(layers)))
        for head in _with_all([(head,) for head in range(heads)])
    ]
    symmetrize = METHODS[method or (engine.method if engine.method in METHODS else DEFAULT_METHOD)]
    scores: dict[str, dict[HeadChoice, Score]] = defaultdict(lambda: defaultdict(Score))
    order = sorted(gold, key=lambda pair: len(pair.source))
    starts = range(0, len(order), _PAIRS_AT_ONCE)
    for start in progress(starts, "Probing", len(starts), unit=" batches"):
        batch = order[start : start + _PAIRS_AT_ONCE]
        given = [(engine.given(pair.source), engine.given(pair.target)) for pair in batch]
        found = {name: _links(networks, name, given, choices) for name in directions}
        if len(found) == 2:
            found["both"] = [
                list(map(symmetrize, *pair)) for pair in zip(*found.values(), strict=True)
            ]
        for name, by_pair in found.items():
            for pair, by_choice in zip(batch, by_pair, strict=True):
                for choice, links in zip(choices, by_choice, strict=True):
                    scores[name][choice] += score_pair(PairLinks(links), pair.links)
    return [Survey(name, dict(cells), method) for name, cells in scores.items()]


def _with_all(parts: list[int] | list[tuple[int]]) -> list[Any]:
    return [*parts, ALL] if len(parts) > 1 else [*parts]


def _links(
    networks: Networks, direction: str, pairs: list[Pair], choices: list[HeadChoice]
) -> list[list[Links]]:
    """For each pair, the links of each choice in source-target order."""
    found = iter(networks.by_head(direction, [pair for pair in pairs if all(pair)], choices))
    return [
        [each.links(direction) for each in next(found)]
        if all(pair)
        else [frozenset()] * len(choices)
        for pair in pairs
    ]
