"""The recurrent translators that attention began with, and the bottleneck before them."""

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

# States ``(source, batch, dim)``, final hidden and cell states ``(layers, batch, dim)``, and which
# of ``(source, batch)`` is padding.
RecurrentOut = tuple[Tensor, Tensor, Tensor, Tensor]

_EMBEDDING_SCALE = 16
NO_ATTENTION = "none"
HAS_NO_LINKS = (
    f"this network has no attention (--decoder-attention {NO_ATTENTION}), and so no links"
)


class LSTMAlignModel(LSTMModel):
    """An LSTM translator whose one attention can be supervised."""

    def __init__(self, encoder: "Encoder", decoder: "Decoder", args: Namespace) -> None:
        super().__init__(encoder, decoder)
        self.args = args
        self.alignment_readout: str = args.alignment_readout
        self.alignment_null: bool = args.alignment_null
        self.has_attention = decoder.score is not None

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        """Add the options of ``lstm``, with our kinds of attention, and those for links."""
        LSTMModel.add_args(parser)
        attention = parser._option_string_actions["--decoder-attention"]  # stock's is on or off
        attention.choices, attention.metavar = [*SCORES, NO_ATTENTION], None
        attention.help = (
            "how the decoder scores the encoder's states (default: dot). With none, it gets only "
            "the final ones"
        )
        add_link_args(parser)

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "LSTMAlignModel":
        """Build fairseq's LSTM without attention, and put ours on it."""
        architectures.lstm(args)
        if args.criterion == "adaptive_loss":
            raise UsageError(f"{architectures.LSTM_NAME} has no adaptive softmax")
        # Stock checks the sizes, and loads, shares and freezes the embeddings.
        stock = LSTMModel.build_model(Namespace(**{**vars(args), "decoder_attention": "0"}), task)
        tables = {stock.decoder.embed_tokens: args.decoder_embed_path}
        tables[stock.encoder.embed_tokens] = args.encoder_embed_path
        for table in filter(tables.get, tables):
            table.weight.data /= _EMBEDDING_SCALE  # pretrained vectors arrive as they are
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
        """Give logits ``(batch, target, vocabulary)``; `with_links`, also ``log_attn``."""
        encoder_out = self.encoder(src_tokens, src_lengths)
        features, log_attention = self.decoder.extract_features(prev_output_tokens, encoder_out)
        extra = {"log_attn": self._links(log_attention)} if with_links else {}
        return features if features_only else self.decoder.output_layer(features), extra

    def link_log_probs(self, prev_output_tokens: Tensor, encoder_out: RecurrentOut) -> Tensor:
        """Give ``(batch, target, source)`` in fp32; row j belongs to target token j."""
        return self._links(self.decoder.extract_features(prev_output_tokens, encoder_out)[1])

    def _links(self, log_attention: Tensor | None) -> Tensor:
        if log_attention is None:
            raise UsageError(HAS_NO_LINKS)
        return at_step(log_attention, self.alignment_readout)


class ScaledEmbedding(nn.Embedding):
    """Brings stock's table, which starts within ±0.1, to a variance of about 1."""

    def __init__(self, table: nn.Embedding) -> None:
        super().__init__(table.num_embeddings, table.embedding_dim, table.padding_idx)
        self.weight = table.weight

    def forward(self, tokens: Tensor) -> Tensor:
        """``(batch, time)`` to ``(batch, time, dim)``."""
        return _EMBEDDING_SCALE * super().forward(tokens)


class Encoder(LSTMEncoder):
    """Takes a batch in any order, and leaves each state in the column of its token."""

    def forward(self, src_tokens: Tensor, src_lengths: Tensor) -> RecurrentOut:
        """Give ``(source, batch, dim)`` in the places of the tokens, whichever side is padded."""
        states, hiddens, cells, _ = super().forward(src_tokens, src_lengths, enforce_sorted=False)
        padding = src_tokens.eq(self.padding_idx).T
        position = ((~padding).cumsum(0) - 1).clamp_min(0)  # stock has moved the padding right
        return states.take_along_dim(position[..., None], dim=0), hiddens, cells, padding


class Decoder(LSTMDecoder):
    """Stock's recurrent layers give s, and ``tanh(W·[a; s])`` predicts the next token."""

    def __init__(self, args: Namespace, stock: LSTMDecoder) -> None:
        width, source_width = args.decoder_hidden_size, stock.encoder_output_units
        super().__init__(
            stock.dictionary,
            args.decoder_embed_dim,
            width,
            out_embed_dim=width,  # with shared embeddings, this keeps stock from projecting s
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
        """Give logits, ``(batch, target, vocabulary)``, and no attention."""
        features, _ = self.extract_features(prev_output_tokens, encoder_out, incremental_state)
        return self.output_layer(features), None

    def extract_features(
        self, prev_output_tokens: Tensor, encoder_out: RecurrentOut, incremental_state: Any = None
    ) -> tuple[Tensor, Tensor | None]:
        """Give ``(batch, target, dim)``, and log α as ``(batch, target, source)``."""
        s, _ = super().extract_features(prev_output_tokens, encoder_out, incremental_state)
        log_attention = None
        if self.score is not None:
            h, padding = encoder_out[0].transpose(0, 1), encoder_out[3].T
            scores = self.score(s, h).float().masked_fill(padding[:, None], MASKED)
            log_attention = scores.log_softmax(-1)
            s = torch.cat([log_attention.exp().type_as(h) @ h, s], dim=-1)
        return self.dropout_out_module(self.combine(s).tanh()), log_attention

    def output_layer(self, x: Tensor) -> Tensor:
        """``(..., dim)`` to ``(..., vocabulary)``."""
        return self.output_projection(x)


@torch.no_grad()
def _initialise(model: LSTMAlignModel) -> None:
    """With stock's ±0.1 throughout, little of the source reaches a narrow network's output."""
    for name, parameter in model.named_parameters():
        if "weight_ih" in name or name.endswith("combine.weight"):
            nn.init.xavier_uniform_(parameter, gain=2)
        elif "bias_hh" in name:
            parameter.chunk(4)[1].fill_(1)  # forget gates start open
