"""Measure how many real translations `check` flags, and how many planted faults it finds.

The translations are those of the Debian packages in `PACKAGES`, which fit_check.py does not use.
The catalogues, their samples, and a CSV file of the flagged good strings go to WORK.
"""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path

from planted_faults import FAULTS, debian_catalogues, write_samples

import fairseq_align
from fairseq_align.files.tables import write_table

PACKAGES = {
    "e2fsprogs": "e2fsprogs-l10n",
    "filezilla": "filezilla-common",
    "findutils": "findutils",
    "geany": "geany-common",
    "gparted": "gparted-common",
    "hexchat": "hexchat-common",
    "rhythmbox": "rhythmbox-data",
    "shotwell": "shotwell-common",
    "transmission-gtk": "transmission-gtk",
}
LANGUAGES = "de", "fr", "ja", "ru", "zh_CN"


def print_wget_flags(model: fairseq_align.Model, work: Path) -> None:
    """Count the flags in whole catalogues of wget, whose neighbouring strings are much alike."""
    folder = debian_catalogues(work / "wget", {"wget": "wget"}, ("de", "ja"))
    for path in sorted(folder.glob("*/wget.po")):
        flags = [check.flags for check in model.check(fairseq_align.read_pairs(path))]
        flagged, shifted = sum(map(bool, flags)), sum("shifted" in each for each in flags)
        print(f"wget, {path.parent.name}: {flagged} of {len(flags)} flagged, {shifted} as shifted")


def main() -> None:
    """Print a table with the share of flagged strings, for each language and kind of sample."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--model", default="labse")
    parser.add_argument("--good", type=int, default=500, help="unchanged entries per language")
    parser.add_argument("--spoiled", type=int, default=60, help="the same for each kind of fault")
    args = parser.parse_args()
    catalogues = debian_catalogues(args.work / "measured", PACKAGES, LANGUAGES)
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
    for folder in sorted(catalogues.glob("*/")):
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
    print_wget_flags(model, args.work)


if __name__ == "__main__":
    main()
