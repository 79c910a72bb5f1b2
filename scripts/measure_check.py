"""Measure how many real translations `check` flags, and how many planted faults it finds.

CATALOGUES holds LANGUAGE/PACKAGE.po, as programs ship them. Use other packages than those that
fit_check.py was run on. The samples, and a CSV file of the flagged good strings, go to WORK.
"""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

from planted_faults import FAULTS, write_samples

import fairseq_align
from fairseq_align.files.tables import write_table


def main() -> None:
    """Print a table with the share of flagged strings, for each language and kind of sample."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("catalogues", type=Path, metavar="CATALOGUES")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--model", default="labse")
    parser.add_argument("--good", type=int, default=500, help="unchanged entries per language")
    parser.add_argument("--spoiled", type=int, default=60, help="the same for each kind of fault")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    model = fairseq_align.load(args.model)

    kinds = "good", *FAULTS
    total: Counter[tuple[str, str]] = Counter()
    flagged: Counter[tuple[str, str]] = Counter()
    alarms = [("file", "source", "target", "reason")]

    def print_row(name: str) -> None:
        cells = (
            f"{flagged[name, kind] / max(total[name, kind], 1):.1%} of {total[name, kind]:,}"
            for kind in kinds
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print(f"| | {' | '.join(kinds)} |\n{'|---' * (len(kinds) + 1)}|")
    for folder in sorted(args.catalogues.glob("*/")):
        for kind, paths in write_samples(folder, args.work, args.good, args.spoiled).items():
            for path in paths:
                for check in model.check(fairseq_align.read_pairs(path)):
                    for name in (folder.name, "all"):
                        total[name, kind] += 1
                        flagged[name, kind] += bool(check.flags)
                    if check.flags and kind == "good":
                        texts = check.short_source, check.short_target, check.reason
                        alarms.append((path.name, *texts))
        print_row(folder.name)
    print_row("all")
    write_table(alarms, str(args.work / "flagged.csv"))


if __name__ == "__main__":
    main()
