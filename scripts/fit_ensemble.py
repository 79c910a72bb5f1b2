"""Fit every number of fairseq_align/aligners/fitted.json to the development sets, and write it.

DATA and WORK are those of measure_accuracy.py, which trains the networks. The usual classifier
depends on nothing but DATA: the HMM that it is fitted to is trained here, and has no randomness.
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
from corpora import CORPORA
from fairseq_align.inference.loading import load_folder
from numpy.typing import NDArray

from fairseq_align import aligners
from fairseq_align.aligners import ENCODER, HMM, NETWORKS, EncoderSpec
from fairseq_align.aligners.classifier.features import BOTH_MARKS, SYMMETRIC, candidates
from fairseq_align.aligners.classifier.fitting import answers
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.encoder.aligner import Encoder
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.hmm.training import Trainer
from fairseq_align.aligners.interface import Aligner, Posteriors
from fairseq_align.files.reading import TextFile
from fairseq_align.links.score import score
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.parallel import ParallelText, open_corpus
from fairseq_align.text.words import Pair, word_pair

Array = NDArray[Any]
# The weight of an encoder counts only where it has no classifier, as this one has not.
SOFTMAX_ENCODER = EncoderSpec("google-bert/bert-base-multilingual-cased", layer=8)
SHARES = [step / 10 for step in range(10)]


class Known(NamedTuple):
    """An aligner for one development set, whose posteriors were worked out before."""

    found: list[Posteriors]
    can_join: bool = False

    def posteriors(self, pairs: Sequence[Pair]) -> list[Posteriors]:
        return self.found


class DevSet(NamedTuple):
    gold: list[GoldPair]
    components: dict[str, Known]

    def aer(self, weights: Mapping[str, float], classifier: Sequence[float]) -> float:
        components = {name: self.components[name] for name in weights}
        ensemble = Ensemble(components, weights, LinkClassifier.of(classifier))
        found = ensemble.align([(pair.source, pair.target) for pair in self.gold])
        return score(zip(found, (pair.links for pair in self.gold), strict=True)).aer

    def examples(self, component: str) -> Array:
        """``(links, features + 2)``, with each link's answer and weight. All sets weigh alike."""
        rows = []
        for posteriors, pair in zip(self.components[component].found, self.gold, strict=True):
            links, features = candidates(posteriors.matrices, pair.words)
            both = np.hstack([features[:, : len(SYMMETRIC)], answers(links, pair.links)])
            rows.append(both[features[:, BOTH_MARKS] == 0])
        table = np.concatenate(rows).astype(float)
        table[:, -1] /= len(table)
        return table


def dev_set(args: Namespace, name: str, encoder: Encoder) -> DevSet:
    gold = CORPORA[name].gold(args.data, "dev")
    text = ParallelText(*(TextFile(str(path)) for path in CORPORA[name].text(args.data, "train")))
    with open_corpus(text) as corpus:
        trainer = Trainer(starmap(word_pair, corpus))
    trainer.train()
    networks = load_folder(args.work / name, "cpu", network_only=True).networks("fitting")
    components: dict[str, Aligner] = {HMM: trainer.model, NETWORKS: networks, ENCODER: encoder}
    pairs = [(pair.source, pair.target) for pair in gold]
    return DevSet(
        gold,
        {
            kind: Known([Posteriors(found.matrices) for found in aligner.posteriors(pairs)])
            for kind, aligner in components.items()
        },
    )


def fitted_classifier(sets: Iterable[DevSet], component: str) -> list[float]:
    """Logistic regression by Newton's method."""
    table = np.concatenate([each.examples(component) for each in sets])
    features, right, weight = table[:, :-2], table[:, -2], table[:, -1]
    weights, ridge = np.zeros(len(SYMMETRIC)), 3e-5 * np.eye(len(SYMMETRIC))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-features @ weights))
        slope = features.T @ (weight * (chance - right)) + ridge @ weights
        curve = (features.T * weight * chance * (1 - chance)) @ features + ridge
        weights -= np.linalg.solve(curve, slope)
    return weights.round(2).tolist()


def fitted_weights(sets: Sequence[DevSet], classifier: Sequence[float]) -> dict[str, float]:
    """Add each component in turn, with the share that gives the lowest mean AER."""
    weights = {HMM: 1.0}
    for name in (NETWORKS, ENCODER):
        trials = [
            {**{kind: round(w * (1 - share), 2) for kind, w in weights.items()}, name: share}
            for share in SHARES
        ]
        weights = min(trials, key=lambda trial: mean(s.aer(trial, classifier) for s in sets))
    return weights


def fitted(sets: Sequence[DevSet]) -> dict[str, Any]:
    classifier = fitted_classifier(sets, HMM)
    return {
        "weights": fitted_weights(sets, classifier),
        "classifier": classifier,
        "classifier for the networks alone": fitted_classifier(sets, NETWORKS),
    }


def rates(one: DevSet, numbers: dict[str, Any]) -> list[float]:
    weights, usual, of_networks = numbers.values()
    groups = [HMM], [HMM, NETWORKS], [HMM, NETWORKS, ENCODER]
    joined = [one.aer({name: weights[name] for name in group}, usual) for group in groups]
    return [one.aer({NETWORKS: 1}, of_networks), *joined]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    shipped = Path(aligners.__file__).with_name("fitted.json")
    parser.add_argument("--out", type=Path, default=shipped, help="default: the package's own")
    options = parser.parse_args()
    default_encoder = Encoder.load(SOFTMAX_ENCODER, "cpu")
    every = {name: dev_set(options, name, default_encoder) for name in CORPORA}
    best = fitted(list(every.values()))
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in best.items())
    options.out.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print("Dev AER with this fit, and in brackets with one to the other two sets\n")
    print("| Set | Networks | HMM | Both | + encoder |\n|---|---|---|---|---|")
    for left_out, dev in every.items():
        others = fitted([each for name, each in every.items() if name != left_out])
        cells = zip(rates(dev, best), rates(dev, others), strict=True)
        print(f"| {left_out} | {' | '.join(f'{own:.1f} ({new:.1f})' for own, new in cells)} |")
