"""How well a decoder state s matches an encoder state h.

Each score takes ``(batch, target, dim)`` and ``(batch, source, dim)`` states, and gives
``(batch, target, source)``.
"""

from torch import Tensor, nn

from fairseq_align.errors import UsageError


class DotScore(nn.Module):
    """s·h"""

    def __init__(self, decoder_dim: int, encoder_dim: int) -> None:
        super().__init__()
        if decoder_dim != encoder_dim:
            raise UsageError(
                f"a dot product needs states of one size, not {encoder_dim} in the encoder and "
                f"{decoder_dim} in the decoder. Pass --decoder-hidden-size {encoder_dim}, "
                "or --decoder-attention bilinear"
            )

    def forward(self, s: Tensor, h: Tensor) -> Tensor:
        """``(batch, target, dim)`` and ``(batch, source, dim)`` to ``(batch, target, source)``."""
        return s @ h.mT


class BilinearScore(nn.Module):
    """s·W·h (Luong et al., 2015)"""

    def __init__(self, decoder_dim: int, encoder_dim: int) -> None:
        super().__init__()
        self.w = nn.Linear(encoder_dim, decoder_dim, bias=False)

    def forward(self, s: Tensor, h: Tensor) -> Tensor:
        """The shapes are those of `DotScore`, but the two widths may differ."""
        return (s @ self.w.weight) @ h.mT  # a step of beam search has one s and many h


class AdditiveScore(nn.Module):
    """v·tanh(W1·h + W2·s) (Bahdanau et al., 2015)"""

    def __init__(self, decoder_dim: int, encoder_dim: int) -> None:
        super().__init__()
        self.w1 = nn.Linear(encoder_dim, decoder_dim, bias=False)
        self.w2 = nn.Linear(decoder_dim, decoder_dim, bias=False)
        self.v = nn.Linear(decoder_dim, 1, bias=False)

    def forward(self, s: Tensor, h: Tensor) -> Tensor:
        """The shapes are those of `DotScore`, but the two widths may differ."""
        return self.v((self.w1(h)[:, None] + self.w2(s)[:, :, None]).tanh()).squeeze(-1)


SCORES: dict[str, type[nn.Module]] = {
    "dot": DotScore,
    "bilinear": BilinearScore,
    "additive": AdditiveScore,
}
