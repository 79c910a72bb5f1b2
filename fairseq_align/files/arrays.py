"""Reading numpy's archives of arrays."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fairseq_align.errors import InputError

_ERRORS = (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error)


@contextmanager
def load_arrays(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the arrays by name. An error in the ``with`` block is reported as a damaged file."""
    try:
        with path.open("rb") as file:
            yield dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Copy the folder again") from None
    except _ERRORS as error:
        raise InputError(f"{path} is damaged ({error}). Copy the folder again") from None
