"""Drawing the results of `probe` as heat maps."""

from collections.abc import Sequence
from pathlib import Path

from fairseq_align.links.choice import STEPS
from fairseq_align.links.survey import Survey
from fairseq_align.view.figures import figure

_CELL_INCHES = 0.5


def draw_surveys(surveys: Sequence[Survey], path: Path) -> None:
    """Draw a row of panels for each survey, with a panel for each decoder step."""
    layers, heads = surveys[0].layers, surveys[0].heads
    every = [score.aer for survey in surveys for score in survey.scores.values()]
    low, high = min(every), max(every)
    width = len(STEPS) * (max(len(heads), 4) * _CELL_INCHES + 0.8) + 1
    with figure(path, width, len(surveys) * (len(layers) * _CELL_INCHES + 0.9)) as drawn:
        rows = drawn.subplots(len(surveys), len(STEPS), squeeze=False)
        for survey, panels in zip(surveys, rows, strict=True):
            best = survey.scores[survey.best].aer
            for step, panel in zip(STEPS, panels, strict=True):
                grid = survey.grid(step)
                image = panel.imshow(grid, cmap="viridis_r", vmin=low, vmax=high, origin="lower")
                panel.set(title=f"{survey.direction}, {step} step", xlabel="head", ylabel="layer")
                panel.set_xticks(range(len(heads)), heads)
                panel.set_yticks(range(len(layers)), layers)
                for y, rates in enumerate(grid):
                    for x, rate in enumerate(rates):
                        panel.annotate(
                            f"{rate:.0f}",
                            (x, y),
                            ha="center",
                            va="center",
                            color="black" if rate <= (low + high) / 2 else "white",
                            bbox={"fill": False, "edgecolor": "red"} if rate == best else None,
                        )
        drawn.colorbar(image, ax=rows, label="AER (%); lower is better")
