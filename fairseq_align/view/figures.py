"""Making and saving figures with matplotlib, which is an optional dependency."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_align.errors import InputError, UsageError, missing_library
from fairseq_align.files.writing import atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
# The fonts in which matplotlib looks for the letters that its own font lacks.
_WIDE_FONTS = re.compile(
    "Noto Sans (CJK|Thai$|Devanagari$|Bengali$|Tamil$|Ethiopic$)|Arial Unicode|PingFang|WenQuanYi"
)


def require_drawable(path: Path) -> None:
    """Refuse a figure that cannot be written. Call this before doing the work that it shows."""
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot draw {path}. Give a name that ends in {', '.join(SUFFIXES)}")
    if find_spec("matplotlib") is None:
        raise missing_library(f"drawing {path}", "matplotlib")


@contextmanager
def figure(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """Yield a figure of this size in inches, and save it unless an error is raised."""
    require_drawable(path)
    from matplotlib import font_manager, rc_context
    from matplotlib.figure import Figure

    # A "$" in a word must not start a formula. In an SVG, the viewer's fonts draw the text.
    installed = sorted(font_manager.get_font_names())
    fonts = ["DejaVu Sans", *filter(_WIDE_FONTS.match, installed)]
    with rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.family": fonts}):
        drawn = Figure((width, height), dpi=150, layout="constrained")
        yield drawn
        with atomically(path) as draft, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            drawn.savefig(draft)
            lacks_letters = any("missing from" in str(warning.message) for warning in caught)
            if lacks_letters and path.suffix.lower() != ".svg":
                raise InputError(
                    f"cannot draw {path}, because matplotlib has no font for some of its letters. "
                    "Write an .svg instead, or install Noto Sans for the script and remove "
                    "matplotlib's font cache"
                )
