"""LSTM translators, with one of several kinds of attention or with none."""

from argparse import ArgumentParser, Namespace
from typing import Any

import torch
from fairseq.models.lstm import LSTMDecoder, LSTMEncoder, LSTMModel
from torch import Tensor, nn

from fairseq_align.errors import UsageError
from fairseq_align.models import architectures
from fairseq_align.models.attention_scores import SCORES
from fairseq_align.models.decoder_pass import MASKED
from fairseq_align.models.link_options import add_link_args, at_step

# The encoder's states ``(source, batch, dim)``, its final hidden and cell states
# ``(layers, batch, dim)``, and the padding mask ``(source, batch)``.
RecurrentOut = tuple[Tensor, Tensor, Tensor, Tensor]

_EMBEDDING_SCALE = 16
NO_ATTENTION = "none"
HAS_NO_LINKS = (
    f"this network has no attention (--decoder-attention {NO_ATTENTION}), and so no links"
)


class LSTMAlignModel(LSTMModel):
    """An LSTM translator whose attention can be trained on links."""

    def __init__(self, encoder: "Encoder", decoder: "Decoder", args: Namespace) -> None:
        super().__init__(encoder, decoder)
        self.args = args
        self.alignment_readout: str = args.alignment_readout
        self.alignment_null: bool = args.alignment_null
        self.has_attention = decoder.score is not None

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        """Add the options of fairseq's ``lstm``, our kinds of attention and the link options."""
        LSTMModel.add_args(parser)
        attention = parser._option_string_actions["--decoder-attention"]  # in fairseq, a boolean
        attention.choices, attention.metavar = [*SCORES, NO_ATTENTION], None
        attention.help = (
            "how the decoder scores the encoder's states (default: dot). With none, the decoder "
            "gets only the encoder's final states"
        )
        add_link_args(parser)

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "LSTMAlignModel":
        """Build our encoder and decoder on the embeddings of fairseq's LSTM."""
        architectures.lstm(args)
        if args.criterion == "adaptive_loss":
            raise UsageError(f"{architectures.LSTM_NAME} has no adaptive softmax")
        # fairseq checks the sizes, and loads, shares and freezes the embeddings.
        stock = LSTMModel.build_model(Namespace(**{**vars(args), "decoder_attention": "0"}), task)
        tables = {stock.decoder.embed_tokens: args.decoder_embed_path}
        tables[stock.encoder.embed_tokens] = args.encoder_embed_path
        for table in filter(tables.get, tables):
            table.weight.data /= _EMBEDDING_SCALE  # cancels the scaling for pretrained vectors
        encoder = Encoder(
            task.source_dictionary,
            args.encoder_embed_dim,
            args.encoder_hidden_size,
            args.encoder_layers,
            args.encoder_dropout_in,
            args.encoder_dropout_out,
            args.encoder_bidirectional,
            pretrained_embed=ScaledEmbedding(stock.encoder.embed_tokens),
            max_source_positions=stock.encoder.max_positions(),
        )
        model = cls(encoder, Decoder(args, stock.decoder), args)
        _initialise(model)
        return model

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        with_links: bool = False,
        features_only: bool = False,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Return ``(batch, target, vocabulary)`` logits, and ``log_attn`` if `with_links`."""
        encoder_out = self.encoder(src_tokens, src_lengths)
        features, log_attention = self.decoder.extract_features(prev_output_tokens, encoder_out)
        extra = {"log_attn": self._links(log_attention)} if with_links else {}
        return features if features_only else self.decoder.output_layer(features), extra

    def link_log_probs(self, prev_output_tokens: Tensor, encoder_out: RecurrentOut) -> Tensor:
        """Return log attention in fp32, ``(batch, target, source)``. Row j is target token j."""
        return self._links(self.decoder.extract_features(prev_output_tokens, encoder_out)[1])

    def _links(self, log_attention: Tensor | None) -> Tensor:
        if log_attention is None:
            raise UsageError(HAS_NO_LINKS)
        return at_step(log_attention, self.alignment_readout)


class ScaledEmbedding(nn.Embedding):
    """Scales fairseq's embeddings, which start within ±0.1, to a variance of about 1."""

    def __init__(self, table: nn.Embedding) -> None:
        super().__init__(table.num_embeddings, table.embedding_dim, table.padding_idx)
        self.weight = table.weight

    def forward(self, tokens: Tensor) -> Tensor:
        """Turn ``(batch, time)`` ids into ``(batch, time, dim)`` vectors."""
        return _EMBEDDING_SCALE * super().forward(tokens)


class Encoder(LSTMEncoder):
    """An LSTM encoder that takes a batch in any order, and with padding on either side."""

    def forward(self, src_tokens: Tensor, src_lengths: Tensor) -> RecurrentOut:
        """Encode ``(batch, source)`` ids. Each state stays at the position of its token."""
        states, hiddens, cells, _ = super().forward(src_tokens, src_lengths, enforce_sorted=False)
        padding = src_tokens.eq(self.padding_idx).T
        position = ((~padding).cumsum(0) - 1).clamp_min(0)  # fairseq moved the padding to the right
        return states.take_along_dim(position[..., None], dim=0), hiddens, cells, padding


class Decoder(LSTMDecoder):
    """An LSTM decoder. ``tanh(W·[a; s])`` predicts a token from the state s and the context a."""

    def __init__(self, args: Namespace, stock: LSTMDecoder) -> None:
        width, source_width = args.decoder_hidden_size, stock.encoder_output_units
        super().__init__(
            stock.dictionary,
            args.decoder_embed_dim,
            width,
            out_embed_dim=width,  # with shared embeddings, this stops fairseq from projecting s
            share_input_output_embed=True,
            num_layers=args.decoder_layers,
            dropout_in=args.decoder_dropout_in,
            dropout_out=args.decoder_dropout_out,
            attention=False,
            encoder_output_units=source_width,
            pretrained_embed=ScaledEmbedding(stock.embed_tokens),
            max_target_positions=stock.max_positions(),
        )
        attends = args.decoder_attention != NO_ATTENTION
        self.score = SCORES[args.decoder_attention](width, source_width) if attends else None
        self.combine = nn.Linear(source_width * attends + width, args.decoder_out_embed_dim)
        self.output_projection = nn.Linear(self.combine.out_features, len(self.dictionary), False)
        if stock.share_input_output_embed:
            self.output_projection.weight = self.embed_tokens.weight

    def forward(
        self, prev_output_tokens: Tensor, encoder_out: RecurrentOut, incremental_state: Any = None
    ) -> tuple[Tensor, None]:
        """Return ``(batch, target, vocabulary)`` logits, and None in place of attention."""
        features, _ = self.extract_features(prev_output_tokens, encoder_out, incremental_state)
        return self.output_layer(features), None

    def extract_features(
        self, prev_output_tokens: Tensor, encoder_out: RecurrentOut, incremental_state: Any = None
    ) -> tuple[Tensor, Tensor | None]:
        """Return ``(batch, target, dim)`` features and log α, ``(batch, target, source)``."""
        s, _ = super().extract_features(prev_output_tokens, encoder_out, incremental_state)
        log_attention = None
        if self.score is not None:
            h, padding = encoder_out[0].transpose(0, 1), encoder_out[3].T
            scores = self.score(s, h).float().masked_fill(padding[:, None], MASKED)
            log_attention = scores.log_softmax(-1)
            s = torch.cat([log_attention.exp().type_as(h) @ h, s], dim=-1)
        return self.dropout_out_module(self.combine(s).tanh()), log_attention

    def output_layer(self, x: Tensor) -> Tensor:
        """Project ``(..., dim)`` features to ``(..., vocabulary)`` logits."""
        return self.output_projection(x)


@torch.no_grad()
def _initialise(model: LSTMAlignModel) -> None:
    """Widen fairseq's initial weights of ±0.1, which pass too little signal in a small network."""
    for name, parameter in model.named_parameters():
        if "weight_ih" in name or name.endswith("combine.weight"):
            nn.init.xavier_uniform_(parameter, gain=2)
        elif "bias_hh" in name:
            parameter.chunk(4)[1].fill_(1)  # forget gates start open
