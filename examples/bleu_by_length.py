"""Print and plot BLEU for five equal groups of sentences, from the shortest sources to the longest.

python examples/bleu_by_length.py SOURCE REFERENCE PLOT TRANSLATIONS...
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sacrebleu import BLEU

NAMES = {"none": "no attention (bottleneck)", "dot": "dot-product attention"}


def lines(path: Path) -> list[str]:
    return path.read_bytes().decode("utf-8-sig").removesuffix("\n").split("\n")


def main(source: Path, reference: Path, plot: Path, *systems: Path) -> None:
    lengths = np.array([len(line.split()) for line in lines(source)])
    limits = np.quantile(lengths, [0.2, 0.4, 0.6, 0.8], method="lower")
    group_of = np.searchsorted(limits, lengths)
    groups = [np.flatnonzero(group_of == group) for group in np.unique(group_of)]
    ends = [sorted({lengths[group].min(), lengths[group].max()}) for group in groups]
    ranges = ["-".join(map(str, pair)) for pair in ends]
    references, metric = lines(reference), BLEU()

    print("| Source words | " + " | ".join(ranges) + " | All |")
    print("|---" * (len(ranges) + 2) + "|")
    print("| Sentences | " + " | ".join(str(len(g)) for g in [*groups, lengths]) + " |")
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for system, marker in zip(systems, "os^Dv", strict=False):
        found = lines(system)
        scores = [
            metric.corpus_score([found[n] for n in group], [[references[n] for n in group]]).score
            for group in [*groups, np.arange(len(lengths))]
        ]
        name = NAMES.get(system.stem, system.stem)
        print(f"| {name} | " + " | ".join(f"{score:.1f}" for score in scores) + " |")
        axes.plot(ranges, scores[:-1], marker=marker, label=name)
    axes.set(xlabel="Words in the source sentence", ylabel="BLEU", ylim=(0, None))
    axes.grid(axis="y", alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(plot)
    print(f"\n{metric.get_signature()}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
