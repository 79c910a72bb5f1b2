"""Making and saving figures with matplotlib, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_align.errors import UsageError, missing_library
from fairseq_align.files.writing import atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")


def require_drawable(path: Path) -> None:
    """Call this before the work that the figure is to show."""
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot draw {path}. Give a name that ends in {', '.join(SUFFIXES)}")
    if find_spec("matplotlib") is None:
        raise missing_library(f"drawing {path}", "matplotlib")


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """Give a figure of so many inches, and save it on success."""
    require_drawable(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A user's "$" starts no formula, and in an SVG the viewer's fonts draw the text.
    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        drawn = Figure((width, height), dpi=150, layout="constrained")
        yield drawn
        with atomically(path) as draft:
            drawn.savefig(draft)
