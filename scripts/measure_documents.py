"""Measure sentence alignment: its strict F1, beside Bertalign's method, and its time and memory.

python scripts/measure_documents.py gold DATA CACHE      # Text+Berg, with LaBSE
python scripts/measure_documents.py made MODEL SRC TGT   # documents made from sentence pairs
"""

import argparse
import resource
import time
from ast import literal_eval
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import bertalign
from made_documents import Group, made_documents, strict_f1

import fairseq_align


def our_groups(name: str, source: Sequence[str], target: Sequence[str]) -> list[Group]:
    """Align the lines as one text each, so that the model must see that they are sentences."""
    model = fairseq_align.load(name)
    start = time.process_time()
    groups = model.align_sentences("\n".join(source), "\n".join(target))
    seconds, usage = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF)
    print(
        f"{len(source):,} and {len(target):,} sentences: {seconds:.1f} CPU seconds after loading, "
        f"and at most {usage.ru_maxrss / 1024:,.0f} MB"
    )
    return [(tuple(group.source_indices), tuple(group.target_indices)) for group in groups]


def measure_gold(args: argparse.Namespace) -> None:
    source, target, lines = (
        (args.data / f"textberg-defr/dev.{suffix}").read_text("utf-8").splitlines()
        for suffix in ("de", "fr", "defr")
    )
    sides = (map(literal_eval, line.split(":")) for line in lines)
    gold = [(tuple(rows), tuple(columns)) for rows, columns in sides]
    print(f"ours: strict F1 {strict_f1(our_groups('labse', source, target), gold):.3f}")
    args.cache.mkdir(exist_ok=True)
    ours, theirs = [
        bertalign.embed([line.strip() for line in side], args.cache) for side in (source, target)
    ]
    scores = {
        settings: strict_f1(bertalign.align(ours, theirs, settings), gold)
        for settings in bertalign.settings_to_try()
    }
    for settings in (bertalign.Settings(), max(scores, key=scores.__getitem__)):
        print(f"Bertalign's method: strict F1 {scores[settings]:.3f} with {settings}")


def measure_made(args: argparse.Namespace) -> None:
    every = fairseq_align.read_pairs(args.source, args.target)
    short = (p for p in every if all(0 < len(side.split()) <= args.words for side in p))
    pairs = list(islice(dict.fromkeys(short), args.pairs))
    source, target, gold = made_documents(pairs, range(len(pairs) // 5, len(pairs) * 2 // 5))
    print(f"strict F1 {strict_f1(our_groups(args.model, source, target), gold):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    gold = commands.add_parser("gold")
    gold.add_argument("data", type=Path, help="the folder that holds textberg-defr")
    gold.add_argument("cache", type=Path, help="a folder for the baseline's vectors")
    gold.set_defaults(run=measure_gold)
    made = commands.add_parser("made", description="The target lacks the second fifth of the text.")
    for name in ("model", "source", "target"):
        made.add_argument(name)
    made.add_argument("--pairs", type=int, default=1000)
    made.add_argument("--words", type=int, default=100, help="leave out longer sentences")
    made.set_defaults(run=measure_made)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
