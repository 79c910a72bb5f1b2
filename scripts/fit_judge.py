"""Fit the usual judge's weights to the development sets, and say how they carry to a new corpus.

DATA and WORK are those of measure_accuracy.py, which makes the models.
"""

from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from corpora import CORPORA
from numpy.typing import NDArray

from fairseq_align.hmm.lattice import Floats
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import PairLinks
from fairseq_align.links.score import score
from fairseq_align.pipeline.folder import DIRECTIONS
from fairseq_align.pipeline.joining import network_readings
from fairseq_align.pipeline.loading import load_folder
from fairseq_align.text.gold import GoldPair
from fairseq_align.voting.evidence import BOTH_MARKS, SYMMETRIC, gather
from fairseq_align.voting.fitting import answers
from fairseq_align.voting.judge import Judge
from fairseq_align.voting.vote import NETWORKS

Array = NDArray[Any]


def readings(model: Path, gold: list[GoldPair]) -> list[list[Floats]]:
    """Those of the default vote, and then of the HMM alone, which makes the labels."""
    engine = load_folder(model, "cpu")
    pieces = [(engine.pieces(pair.source), engine.pieces(pair.target)) for pair in gold]
    views = zip(*(engine.views(direction, pieces) for direction in DIRECTIONS), strict=True)
    networks, words = {NETWORKS: list(network_readings(views))}, [pair.words for pair in gold]
    votes = engine.vote, replace(engine.vote, trust=0)
    return [list(vote.readings(words, networks)) for vote in votes]


def examples(heard: list[list[Floats]], gold: list[GoldPair]) -> Array:
    """``(links, features + 2)``, with each link's answer and weight. Every corpus weighs alike."""
    found = [
        (gather(r, p.words), p.links) for each in heard for r, p in zip(each, gold, strict=True)
    ]
    features = np.concatenate([evidence.features for evidence, _ in found])
    verdicts = np.concatenate([answers(evidence.links, links) for evidence, links in found])
    table = np.hstack([features[:, : len(SYMMETRIC)], verdicts])[features[:, BOTH_MARKS] == 0]
    table[:, -1] /= len(table)
    return table


def fitted(tables: list[Array]) -> Judge:
    """Logistic regression by Newton's method."""
    table = np.concatenate(tables).astype(float)
    features, right, weight = table[:, :-2], table[:, -2], table[:, -1]
    weights, ridge = np.zeros(len(SYMMETRIC)), 3e-5 * np.eye(len(SYMMETRIC))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-features @ weights))
        slope = features.T @ (weight * (chance - right)) + ridge @ weights
        curve = (features.T * weight * chance * (1 - chance)) @ features + ridge
        weights -= np.linalg.solve(curve, slope)
    judge = Judge.usual()
    judge.weights[: len(weights)] = weights
    return judge


def aer(judge: Judge, heard: list[Floats], gold: list[GoldPair]) -> float:
    return score(
        (PairLinks(frozenset(judge.confidences(reading, p.words, DEFAULT_THRESHOLD))), p.links)
        for reading, p in zip(heard, gold, strict=True)
    ).aer


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    args = parser.parse_args()
    golds = {name: corpus.gold(args.data, "dev") for name, corpus in CORPORA.items()}
    voted = {name: readings(args.work / name, gold) for name, gold in golds.items()}
    tables = {name: examples(voted[name], gold) for name, gold in golds.items()}
    best = fitted(list(tables.values()))
    print("| Evidence | Weight |\n|---|---|")
    for feature, value in zip(SYMMETRIC, best.weights, strict=False):
        print(f"| {feature} | {value:.2f} |")
    print("\n| Dev AER | The usual judge | This fit | Fitted to the others |\n|---|---|---|---|")
    for name, gold in golds.items():
        others = fitted([table for other, table in tables.items() if other != name])
        rates = (aer(judge, voted[name][0], gold) for judge in (Judge.usual(), best, others))
        print(f"| {name} | {' | '.join(f'{rate:.1f}' for rate in rates)} |")
