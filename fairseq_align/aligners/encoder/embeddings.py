"""Reading only the needed rows of an embedding table, which is most of a multilingual encoder."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

# While the file is open, the system keeps far more of it in memory than the rows that were read.
_ROWS_PER_OPENING = 64


class _RowsOnDisk(nn.Module):
    """An embedding layer whose table is the tensor `name` of a safetensors file."""

    def __init__(self, file: Path, name: str) -> None:
        super().__init__()
        self._file, self._name = file, name

    def forward(self, ids: Tensor) -> Tensor:
        """Return the embeddings of `ids`, with one more dimension than `ids` has."""
        rows, places = ids.cpu().unique(return_inverse=True)
        vectors = []
        for some_rows in rows.split(_ROWS_PER_OPENING):
            with safe_open(self._file, "numpy") as tensors:
                table = tensors.get_slice(self._name)
                vectors += [table[row : row + 1] for row in some_rows.tolist()]
        return torch.from_numpy(np.concatenate(vectors))[places].to(ids.device)


def leave_on_disk(model: Any, file: Path) -> None:
    """Make `model` read its embeddings from the safetensors `file`, if they are in float32."""
    if not file.is_file() or type(model.get_input_embeddings()) is not nn.Embedding:
        return
    with safe_open(file, "numpy") as tensors:
        for name in tensors.keys():  # noqa: SIM118
            is_table = name.endswith("word_embeddings.weight")
            if is_table and tensors.get_slice(name).get_dtype() == "F32":
                model.set_input_embeddings(_RowsOnDisk(file, name))
