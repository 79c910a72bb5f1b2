"""The result of `probe`: a score for each choice of attention heads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fairseq_align.links.choice import STEPS, HeadChoice
from fairseq_align.links.score import Score


@dataclass(frozen=True)
class Survey:
    """The scores of one `direction`, or of "both" directions after symmetrizing.

    `method` is the symmetrization method. None stands for the model's own.
    """

    direction: str
    scores: dict[HeadChoice, Score]
    method: str | None = None

    @property
    def best(self) -> HeadChoice:
        """The choice with the lowest AER."""
        return min(self.scores, key=lambda choice: self.scores[choice].aer)

    @property
    def layers(self) -> list[str]:
        """The names of the rows of a table."""
        return list(dict.fromkeys(str(choice.layer) for choice in self.scores))

    @property
    def heads(self) -> list[str]:
        """The names of the columns of a table."""
        return list(dict.fromkeys(str(_head(choice)) for choice in self.scores))

    def grid(self, step: str) -> list[list[float]]:
        """Return the AER at one decoder step, as ``(layers, heads)``."""
        rates = [score.aer for choice, score in self.scores.items() if choice.step == step]
        width = len(self.heads)
        return [rates[start : start + width] for start in range(0, len(rates), width)]

    def flags(self) -> str:
        """Return the options that make `align` give the links of the best choice."""
        method = f" --method {self.method}" if self.method and self.direction == "both" else ""
        return f"--direction {self.direction}{method} {self.best.flags()}"

    def table(self) -> Iterator[str]:
        """Yield the lines that `probe` prints: a table for each step, and the best choice."""
        for step in STEPS:
            yield f"AER, {self.direction}, at the {step} step"
            yield f"{'head':>9}" + "".join(f"{head:>7}" for head in self.heads)
            for layer, rates in zip(self.layers, self.grid(step), strict=True):
                yield f"layer {layer:>3}" + "".join(f"{rate:7.1f}" for rate in rates)
            yield ""
        yield f"Best, {self.direction}: AER {self.scores[self.best].aer:.1f} with {self.flags()}"

    def record(self) -> dict[str, Any]:
        """Return the object that ``probe --json`` prints."""
        return {
            "best": {**self._cell(self.best), "flags": self.flags()},
            "choices": list(map(self._cell, self.scores)),
        }

    def _cell(self, choice: HeadChoice) -> dict[str, Any]:
        score = self.scores[choice]
        rates = {key: round(getattr(score, key), 4) for key in ("aer", "precision", "recall")}
        return {"layer": choice.layer, "head": _head(choice), "step": choice.step, **rates}


def _head(choice: HeadChoice) -> int | str | None:
    return choice.heads[0] if isinstance(choice.heads, tuple) else choice.heads
