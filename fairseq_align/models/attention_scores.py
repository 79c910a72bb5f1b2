"""The functions that score how well a decoder state s matches an encoder state h.

Each takes ``(batch, target, dim)`` and ``(batch, source, dim)`` states, and returns ``(batch,
target, source)`` scores.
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
        """Return ``(batch, target, source)`` scores. Both kinds of state have the same size."""
        return s @ h.mT


class BilinearScore(nn.Module):
    """s·W·h (Luong et al., 2015)"""

    def __init__(self, decoder_dim: int, encoder_dim: int) -> None:
        super().__init__()
        self.w = nn.Linear(encoder_dim, decoder_dim, bias=False)

    def forward(self, s: Tensor, h: Tensor) -> Tensor:
        """Return ``(batch, target, source)`` scores. The states may differ in size."""
        return (s @ self.w.weight) @ h.mT  # W goes with s, since beam search has one s a step


class AdditiveScore(nn.Module):
    """v·tanh(W1·h + W2·s) (Bahdanau et al., 2015)"""

    def __init__(self, decoder_dim: int, encoder_dim: int) -> None:
        super().__init__()
        self.w1 = nn.Linear(encoder_dim, decoder_dim, bias=False)
        self.w2 = nn.Linear(decoder_dim, decoder_dim, bias=False)
        self.v = nn.Linear(decoder_dim, 1, bias=False)

    def forward(self, s: Tensor, h: Tensor) -> Tensor:
        """Return ``(batch, target, source)`` scores. The states may differ in size."""
        return self.v((self.w1(h)[:, None] + self.w2(s)[:, :, None]).tanh()).squeeze(-1)


SCORES: dict[str, type[nn.Module]] = {
    "dot": DotScore,
    "bilinear": BilinearScore,
    "additive": AdditiveScore,
}
