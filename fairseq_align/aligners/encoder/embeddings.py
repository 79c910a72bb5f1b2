"""Reading only the needed rows of an embedding table, which is most of a multilingual encoder."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fairseq_align.errors import InputError


class _RowsOnDisk(nn.Module):
    """An embedding layer whose table has `width` columns of float32, from byte `start` of `file`.

    If the file were mapped, the system would keep far more of it in memory than the rows in use.
    """

    def __init__(self, file: Path, start: int, width: int) -> None:
        super().__init__()
        self._file, self._start, self._width = file, start, width

    def forward(self, ids: Tensor) -> Tensor:
        """Return the embeddings of `ids`, with one more dimension than `ids` has."""
        rows, places = ids.cpu().unique(return_inverse=True)
        vectors = np.empty((len(rows), self._width), "<f4")
        with self._file.open("rb", buffering=0) as data:
            for row, vector in zip(rows.tolist(), vectors, strict=True):
                data.seek(self._start + row * vector.nbytes)
                if data.readinto(vector.data) != vector.nbytes:
                    raise InputError(f"{self._file} has changed since it was loaded")
        return nn.functional.embedding(places, torch.from_numpy(vectors)).to(ids.device)


def leave_on_disk(model: Any, file: Path) -> None:
    """Make `model` read its embeddings from the safetensors `file`, if they are in float32."""
    if not file.is_file() or type(model.get_input_embeddings()) is not nn.Embedding:
        return
    with file.open("rb") as data:  # the format has the header's size, the header, and the tensors
        header = json.loads(data.read(int.from_bytes(data.read(8), "little")))
        for name, tensor in header.items():
            if name.endswith("word_embeddings.weight") and tensor["dtype"] == "F32":
                start = data.tell() + tensor["data_offsets"][0]
                model.set_input_embeddings(_RowsOnDisk(file, start, tensor["shape"][1]))
