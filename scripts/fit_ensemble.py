"""Fit the link classifiers that new models get, and write fairseq_align/aligners/fitted.json.

They are fitted to the development sets whose terms allow shipping the result (CC BY 4.0):
English-Swedish, Greek-English and Greek-Finnish. The Hansards are for research only, and are not
read. DATA holds the folders that corpora.py names, and WORK keeps the trained models between runs.
"""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from corpora import CORPORA, FINNISH
from numpy.typing import NDArray
from programs import run

import fairseq_align
from fairseq_align import aligners
from fairseq_align.aligners import HMM_FILE
from fairseq_align.aligners.classifier.features import BOTH_MARKS, SYMMETRIC, candidates
from fairseq_align.aligners.classifier.fitting import answers
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.interface import Aligner
from fairseq_align.text.gold import GoldPair

Array = NDArray[Any]

SETS = {"swedish": CORPORA["swedish"], "greek": CORPORA["greek"], "finnish": FINNISH}
UPDATES = {"swedish": 700, "greek": 900}  # for the sets that also get networks
# Those two sets have more links than most annotators make, so the bias of the networks' classifier
# is lowered. The development sets chose by how much.
NETWORKS_BIAS = -0.15
RIDGE, NEWTON_STEPS = 3e-5, 20


def trained_model(args: Namespace, name: str) -> Path:
    """Return the folder of a small model of one set, and train it if WORK does not have it."""
    model, flags = args.work / name, "--no-networks"
    if name in UPDATES:
        flags = f"--preset tiny -- --max-update {UPDATES[name]} --dropout 0"
    if not model.exists():
        run("fairseq-align", "train", *SETS[name].text(args.data, "train"), "--out", model, flags)
    return model


def examples(aligner: Aligner, gold: list[GoldPair]) -> Array:
    """Return ``(links, features + 2)``: each link's features, its answer and its weight.

    The weights are scaled so that every development set counts the same. Links between two
    punctuation marks are left out, because annotators disagree about them.
    """
    rows = []
    for posteriors, pair in zip(aligner.posteriors([pair[:2] for pair in gold]), gold, strict=True):
        links, features = candidates(posteriors.matrices, pair.words)
        both = np.hstack([features[:, : len(SYMMETRIC)], answers(links, pair.links)])
        rows.append(both[features[:, BOTH_MARKS] == 0])
    table = np.concatenate(rows).astype(float)
    table[:, -1] /= len(table)
    return table


def fitted_classifier(tables: Iterable[Array], extra_bias: float = 0) -> list[float]:
    """Return the weights of a logistic regression, found by Newton's method."""
    table = np.concatenate(list(tables))
    features, right, weight = table[:, :-2], table[:, -2], table[:, -1]
    weights, ridge = np.zeros(len(SYMMETRIC)), RIDGE * np.eye(len(SYMMETRIC))
    for _ in range(NEWTON_STEPS):
        chance = 1 / (1 + np.exp(-features @ weights))
        gradient = features.T @ (weight * (chance - right)) + ridge @ weights
        hessian = (features.T * weight * chance * (1 - chance)) @ features + ridge
        weights -= np.linalg.solve(hessian, gradient)
    weights[SYMMETRIC.index("bias")] += extra_bias
    return weights.round(2).tolist()


def main(args: Namespace) -> None:
    of_hmms, of_networks = [], []
    for name, corpus in SETS.items():
        folder, gold = trained_model(args, name), corpus.gold(args.data, "dev")
        of_hmms.append(examples(Hmm.load(folder / HMM_FILE), gold))
        if name in UPDATES:
            model = fairseq_align.load(folder, device="cpu", network_only=True)
            of_networks.append(examples(model.networks("fitting"), gold))
    fitted = {
        "classifier": fitted_classifier(of_hmms),
        "classifier for the networks alone": fitted_classifier(of_networks, NETWORKS_BIAS),
    }
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in fitted.items())
    args.out.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    shipped = Path(aligners.__file__).with_name("fitted.json")
    parser.add_argument("--out", type=Path, default=shipped, help="default: the package's own")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    main(options)
