"""The error rate of the links that each layer and head of a network would give."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.generation.heads import require_attention, shape
from fairseq_align.links.choice import ALL, STEPS, HeadChoice
from fairseq_align.links.link import PairLinks
from fairseq_align.links.score import Score, score_pair
from fairseq_align.links.survey import Survey
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS, Links
from fairseq_align.pipeline.engine import Direction, Engine
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.subwords import Pieces

_PAIRS_AT_ONCE = 64  # each has a matrix for every choice


def probe(
    engine: Engine, gold: Sequence[GoldPair], direction: Direction | None, method: str | None
) -> list[Survey]:
    """Survey each direction, and last the two joined, just as `align` would give their links."""
    directions = engine.directions(direction)
    models = [model for name in directions for model in engine.aligners[name].models]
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
    join = METHODS[method or (engine.method if engine.method in METHODS else DEFAULT_METHOD)]
    scores: dict[str, dict[HeadChoice, Score]] = defaultdict(lambda: defaultdict(Score))
    order = sorted(gold, key=lambda pair: len(pair.source))
    starts = range(0, len(order), _PAIRS_AT_ONCE)
    for start in progress(starts, "Probing", len(starts), unit=" batches"):
        batch = order[start : start + _PAIRS_AT_ONCE]
        pieces = [(engine.pieces(pair.source), engine.pieces(pair.target)) for pair in batch]
        found = {name: _links(engine, name, pieces, choices) for name in directions}
        if len(found) == 2:
            found["both"] = [list(map(join, *pair)) for pair in zip(*found.values(), strict=True)]
        for name, by_pair in found.items():
            for pair, by_choice in zip(batch, by_pair, strict=True):
                for choice, links in zip(choices, by_choice, strict=True):
                    scores[name][choice] += score_pair(PairLinks(links), pair.links)
    return [Survey(name, dict(cells), method) for name, cells in scores.items()]


def _with_all(parts: list[int] | list[tuple[int]]) -> list[Any]:
    return [*parts, ALL] if len(parts) > 1 else [*parts]


def _links(
    engine: Engine, direction: str, pairs: list[tuple[Pieces, Pieces]], choices: list[HeadChoice]
) -> list[list[Links]]:
    """For each pair, the links of each choice in source-target order."""
    filled = [pair for pair in pairs if pair[0].tokens and pair[1].tokens]
    views = iter(engine.each_view(direction, filled, choices))
    return [
        [view.links() for view in next(views)]
        if source.tokens and target.tokens
        else [frozenset()] * len(choices)
        for source, target in pairs
    ]
