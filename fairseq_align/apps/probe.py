"""The error rate of the links that each layer and head of a network would give."""

from collections import defaultdict
from typing import Any

from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.apps.batches import TextExaminer, within_limit
from fairseq_align.apps.inputs import PairInput
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.progress import progress
from fairseq_align.generation.heads import require_attention, shape
from fairseq_align.links.choice import ALL, STEPS, HeadChoice
from fairseq_align.links.link import Links, PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.score import Score, score_pair
from fairseq_align.links.survey import Survey
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS
from fairseq_align.text.gold import GoldPair, pairs_to_score, read_gold
from fairseq_align.text.words import Pair

_PAIRS_AT_ONCE = 64  # each has a matrix for every choice


def probe(
    examiner: TextExaminer,
    text: PairInput,
    links: LinkFile,
    direction: str | None,
    method: str | None,
    default_method: str,
) -> list[Survey]:
    """Score every choice of layer and head, in each direction and then in both together.

    Args:
        method: the user's heuristic, if there is one. `default_method` is the model's.
    """
    ensemble, gold = examiner.ensemble, _read_gold(examiner, text, links)
    networks, directions = ensemble.networks, ensemble.directions(direction)
    assert networks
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
    symmetrize = METHODS.get(method or default_method, METHODS[DEFAULT_METHOD])
    scores: dict[str, dict[HeadChoice, Score]] = defaultdict(lambda: defaultdict(Score))
    order = sorted(gold, key=lambda pair: len(pair.source))
    starts = range(0, len(order), _PAIRS_AT_ONCE)
    for start in progress(starts, "Probing", len(starts), unit=" batches"):
        batch = order[start : start + _PAIRS_AT_ONCE]
        given = [
            (within_limit(ensemble, pair.source), within_limit(ensemble, pair.target))
            for pair in batch
        ]
        found = {name: _links(networks, name, given, choices) for name in directions}
        if len(found) == 2:
            found["both"] = [
                list(map(symmetrize, *pair)) for pair in zip(*found.values(), strict=True)
            ]
        for name, by_pair in found.items():
            for pair, by_choice in zip(batch, by_pair, strict=True):
                for choice, chosen in zip(choices, by_choice, strict=True):
                    scores[name][choice] += score_pair(PairLinks(chosen), pair.links)
    return [Survey(name, dict(cells), method) for name, cells in scores.items()]


def _read_gold(examiner: TextExaminer, text: PairInput, links: LinkFile) -> list[GoldPair]:
    every = read_gold(text.strings(), links, examiner.splitting.tokenize, text.names[0])
    gold = pairs_to_score(every)
    if not any(pair.links.sure for pair in gold):
        raise InputError(f"{links} has no sure links to score against")
    if examiner.examine([pair[:2] for pair in gold], text.names, text.languages).is_swapped:
        return [GoldPair(target, source, found.flipped()) for source, target, found in gold]
    return gold


def _with_all(parts: list[int] | list[tuple[int]]) -> list[Any]:
    return [*parts, ALL] if len(parts) > 1 else [*parts]


def _links(
    networks: Networks, direction: str, pairs: list[Pair], choices: list[HeadChoice]
) -> list[list[Links]]:
    """For each pair, return the links of each choice in source-target order."""
    found = iter(networks.by_head(direction, [pair for pair in pairs if all(pair)], choices))
    return [
        [each.links(direction) for each in next(found)]
        if all(pair)
        else [frozenset()] * len(choices)
        for pair in pairs
    ]
