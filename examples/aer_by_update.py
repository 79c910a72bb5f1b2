"""Plot the dev AER that ``fairseq-train --gold`` logged, against updates.

python examples/aer_by_update.py PLOT FOLDER...

Each folder is one system, named NAME or NAME-LAMBDA, with a JSON log for each direction.
"""

import json
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure


def curve(log: Path) -> dict[int, float]:
    """Return the AER at each validated update. If a resumed run logged one twice, use the later."""
    lines = log.read_text(encoding="utf-8").splitlines()
    records = (json.loads(line[line.index("{") :]) for line in lines if '"valid_aer"' in line)
    return {int(record["valid_num_updates"]): float(record["valid_aer"]) for record in records}


def main(plot: Path, *systems: Path) -> None:
    directions = sorted(log.stem for log in systems[0].glob("*-*.log"))
    figure = Figure((9, 4), layout="constrained")
    panels = figure.subplots(1, len(directions), sharey=True, squeeze=False)[0]
    colours: dict[str, str] = {}
    for system in systems:
        name, _, weight = re.sub(r"-([\d.]+)$", r"\t\1", system.name).partition("\t")
        for direction, axes in zip(directions, panels, strict=True):
            axes.plot(
                *zip(*sorted(curve(system / f"{direction}.log").items()), strict=True),
                color=colours.setdefault(name, f"C{len(colours)}"),
                linestyle="--" if weight == "0.05" else "-",
                marker=".",
                label=f"{name}, λ {weight}" if weight else name,
            )
    for direction, axes in zip(directions, panels, strict=True):
        axes.set(title=direction.replace("-", " → "), xlabel="Updates", ylim=(0, None))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Dev AER (%)")
    panels[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(plot)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
