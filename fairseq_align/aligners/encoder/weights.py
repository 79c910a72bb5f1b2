"""What we add to a pretrained encoder: LoRA adapters (Hu et al., 2022) and a classifier."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fairseq_align.aligners.encoder.classifier import (
    BLOCKS,
    KIND_BLOCKS,
    ConvClassifier,
    CrossAttention,
)
from fairseq_align.aligners.encoder.pretrained import Pretrained
from fairseq_align.files.arrays import load_arrays

SHIPPED = Path(__file__).with_name("labse.npz")  # scripts/fit_encoder.py writes it
SHIPPED_KINDS = SHIPPED.with_name("labse_kinds.npz")  # scripts/fit_kinds.py writes it
RANK, SCALE = 8, 2
_CLASSIFIER, _KINDS, _JOINS_THAI = "classifier.", "kinds.", "joins_thai"
_ATTENTION = "attention."


@dataclass(frozen=True)
class Weights:
    """The weights of the adapters and of the classifiers. Any part may be empty.

    Adapters have the names that peft gives them, such as ``….query.lora_A.weight``.

    Attributes:
        joins_thai: see `WordStates`. It is stored, so that a saved model keeps its links.
        kinds: a second classifier, which tells translations from attachments.
    """

    adapters: dict[str, Tensor] = field(default_factory=dict)
    classifier: dict[str, Tensor] = field(default_factory=dict)
    joins_thai: bool = False
    kinds: dict[str, Tensor] = field(default_factory=dict)

    @classmethod
    def of(cls, pretrained: Pretrained) -> "Weights":
        """Return the weights that a model has stored for this encoder, or else our defaults."""
        if pretrained.spec.weights:
            return cls.load(pretrained.spec.weights)
        if pretrained.is_new and pretrained.is_labse:
            return replace(cls.load(SHIPPED), joins_thai=True, kinds=cls.load(SHIPPED_KINDS).kinds)
        if pretrained.is_new and pretrained.known and pretrained.known.has_classifier:
            return cls.borrowed(pretrained)
        return cls()

    @classmethod
    def borrowed(cls, pretrained: Pretrained) -> "Weights":
        """Return LaBSE's classifier for another encoder, without the part that fits only LaBSE."""
        shipped = cls.load(SHIPPED)
        classes = torch.zeros(
            len(shipped.classifier["classes.weight"]), pretrained.config.hidden_size
        )
        return cls({}, shipped.classifier | {"classes.weight": classes})

    @classmethod
    def load(cls, path: Path) -> "Weights":
        """Read what `save` wrote, or refuse a damaged file."""
        with load_arrays(path) as arrays:
            tensors = {name: torch.from_numpy(array).float() for name, array in arrays.items()}
        joins_thai = bool(tensors.pop(_JOINS_THAI, False))
        classifier, kinds = (
            {k.removeprefix(prefix): t for k, t in tensors.items() if k.startswith(prefix)}
            for prefix in (_CLASSIFIER, _KINDS)
        )
        adapters = {k: t for k, t in tensors.items() if not k.startswith((_CLASSIFIER, _KINDS))}
        return cls(adapters, classifier, joins_thai, kinds)

    def rounded(self) -> "Weights":
        """Return a copy rounded to half precision, so that saving it changes no value."""
        adapters, classifier, kinds = (
            {name: tensor.detach().cpu().half().float() for name, tensor in part.items()}
            for part in (self.adapters, self.classifier, self.kinds)
        )
        return Weights(adapters, classifier, self.joins_thai, kinds)

    def save(self, path: Path) -> None:
        """Write the weights as a numpy archive, in half precision."""
        tensors = self.adapters | {_CLASSIFIER + k: t for k, t in self.classifier.items()}
        tensors |= {_KINDS + k: t for k, t in self.kinds.items()}
        arrays: dict[str, Any] = {name: tensor.half().numpy() for name, tensor in tensors.items()}
        if self.joins_thai:
            arrays[_JOINS_THAI] = np.array(True)
        np.savez_compressed(path, **arrays)

    def merge_into(self, model: Any) -> None:
        """Add each adapter to the weights of its layer, so that adapters cost no time later."""
        for name, down in self.adapters.items():
            if name.endswith(".lora_A.weight"):
                weight = model.get_submodule(name.removesuffix(".lora_A.weight")).weight
                up = self.adapters[name.replace("lora_A", "lora_B")]
                weight.data.addmm_(up, down, alpha=SCALE)

    def with_attention(self, dim: int) -> "Weights":
        """Return a copy whose classifier has cross-attention. A new one changes no link yet."""
        if not self.classifier:
            return self
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            added = CrossAttention(dim).state_dict(prefix=_ATTENTION)
        return replace(self, classifier=added | self.classifier)

    def new_classifier(self, dim: int) -> ConvClassifier | None:
        """Return the classifier for an encoder of width `dim`, or None if there is none."""
        return _new_classifier(self.classifier, dim, BLOCKS)

    def new_kind_classifier(self, dim: int) -> ConvClassifier | None:
        """Like `new_classifier`, for the one that tells translations from attachments."""
        return _new_classifier(self.kinds, dim, KIND_BLOCKS)


def _new_classifier(weights: dict[str, Tensor], dim: int, blocks: int) -> ConvClassifier | None:
    if not weights:
        return None
    with torch.random.fork_rng(devices=[]):  # a caller's random numbers stay as they were
        classifier = ConvClassifier(dim, blocks, any(k.startswith(_ATTENTION) for k in weights))
    # Stored weights need not have this layer. It then stays at 0.
    classifier.load_state_dict(classifier.sounds.state_dict(prefix="sounds.") | weights)
    return classifier.eval()
