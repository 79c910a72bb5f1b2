"""Making and saving figures with matplotlib, which is an extra."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_align.errors import UsageError, missing_library
from fairseq_align.files.writing import atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger(__name__)

SUFFIXES = (".png", ".svg", ".pdf")
# Where matplotlib looks for the letters that its own font lacks.
_WIDE_FONTS = re.compile(
    "Noto Sans (CJK|Thai$|Devanagari$|Bengali$|Tamil$|Ethiopic$)|Arial Unicode|PingFang|WenQuanYi"
)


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
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure

    # A user's "$" starts no formula, and in an SVG the viewer's fonts draw the text.
    installed = sorted(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *filter(_WIDE_FONTS.match, installed)]
    with rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.family": fonts}):
        drawn = Figure((width, height), dpi=150, layout="constrained")
        yield drawn
        with atomically(path) as draft, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            drawn.savefig(draft)
    if path.suffix.lower() != ".svg" and any("missing from" in str(w.message) for w in caught):
        logger.warning(
            f"{path} has boxes for letters that matplotlib has no font for. Write an .svg, or "
            "install Noto Sans for the script and remove matplotlib's cache of fonts"
        )
