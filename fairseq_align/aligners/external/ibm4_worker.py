"""Train one direction of IBM Model 4 and print its progress. Arguments: ``SOURCE TARGET LINKS``."""

import sys
from itertools import islice
from pathlib import Path

from thot import alignment as thot

ITERATIONS = 5
# The relative time of one iteration of each model, and of aligning, for the progress bar.
_COSTS = {"IBM 1": 1, "HMM": 5, "IBM 3": 10, "IBM 4": 20}
_ALIGNING_COST = 30
_TOTAL_COST = ITERATIONS * sum(_COSTS.values()) + _ALIGNING_COST
_PAIRS_AT_ONCE = 1000


def main(source: Path, target: Path, links: Path) -> None:
    """Train on two files of word ids, and write their Viterbi alignments."""
    ibm1 = thot.Ibm1AlignmentModel()
    hmm = thot.HmmAlignmentModel(ibm1)
    ibm3 = thot.Ibm3AlignmentModel(hmm)
    ibm4 = thot.Ibm4AlignmentModel(ibm3)
    with source.open() as sources, target.open() as targets:
        for line, partner in zip(sources, targets, strict=True):
            ibm4.add_sentence_pair(line.split(), partner.split())  # the four share one corpus
    for (name, cost), model in zip(_COSTS.items(), (ibm1, hmm, ibm3, ibm4), strict=True):
        model.start_training()
        for _ in range(ITERATIONS):
            model.train()
            _report(name, cost)
        model.end_training()

    with source.open() as sources, target.open() as targets, links.open("w") as out:
        while batch := list(map(str.split, islice(sources, _PAIRS_AT_ONCE))):
            partners = list(map(str.split, islice(targets, len(batch))))
            for _, matrix in ibm4.get_best_alignments(batch, partners):
                found = zip(*matrix.to_numpy().nonzero(), strict=True)
                print(*(f"{i}-{j}" for i, j in found), file=out)
            _report("Aligning", _ALIGNING_COST * len(batch) / ibm4.num_sentence_pairs)


def _report(stage: str, cost: float) -> None:
    # If the parent was killed, printing fails, which stops this worker too.
    print(f"{stage}\t{cost / _TOTAL_COST}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
