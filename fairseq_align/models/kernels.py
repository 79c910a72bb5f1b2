"""Running a Transformer's linear layers through oneDNN, on the CPUs where that is faster."""

from typing import Any

from fairseq.modules import MultiheadAttention
from torch import Tensor, nn

from fairseq_align.runtime import matmul


class QuickLinear(nn.Linear):
    """A linear layer that uses oneDNN where that is faster than torch's default, MKL."""

    def forward(self, x: Tensor) -> Tensor:
        """Map ``(..., inputs)`` to ``(..., outputs)``."""
        return matmul.linear(x, self.weight, self.bias)


def speed_up(network: Any, left_pad_target: bool) -> None:
    """Replace the linear layers in place, if this CPU gains from it. Weights keep their names."""
    if not matmul.prefers_onednn():
        return
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = QuickLinear
        # Attention normally reads its layers' weights directly. This flag makes it call the layers,
        # but that code gives NaN where a causal mask leaves only padding to attend to.
        if type(module) is MultiheadAttention and not (left_pad_target or module.use_xformers):
            module.skip_embed_dim_check = True
