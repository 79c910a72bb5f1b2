"""A Transformer with cross-attention heads that learn word links (Garg et al., 2019)."""

import logging
import math
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from fairseq.models import transformer_align as stock
from fairseq.models.transformer import TransformerModel
from torch import Tensor

from fairseq_align.errors import UsageError
from fairseq_align.links.choice import ALL
from fairseq_align.models import architectures
from fairseq_align.models.decoder_pass import EncoderOut, cross_attention
from fairseq_align.models.kernels import speed_up
from fairseq_align.models.link_options import add_link_args, at_step

logger = logging.getLogger(__name__)


class TransformerAlignModel(stock.TransformerAlignModel):
    """Has the parameters of stock fairseq's model, so that checkpoints pass both ways."""

    def __init__(self, encoder: Any, decoder: Any, args: Namespace) -> None:
        super().__init__(encoder, decoder, args)
        self.alignment_readout: str = args.alignment_readout
        self.alignment_null: bool = args.alignment_null

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        TransformerModel.add_args(parser)
        parser.add_argument(
            "--alignment-layer",
            type=int,
            metavar="N",
            help="the decoder layer that gives links: 0 is the lowest, -1 the top (default: -2)",
        )
        parser.add_argument(
            "--alignment-heads",
            type=_head_count,
            metavar=f"N|{ALL}",
            help="average the first N cross-attention heads of that layer (default: 1)",
        )
        parser.add_argument(
            "--full-context-alignment",
            action=BooleanOptionalAction,
            help="take links from a second decoder pass that sees the whole target sentence",
        )
        add_link_args(parser)

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "TransformerAlignModel":
        architectures.base(args)
        _check_options(args)
        _follow_pruning(args)
        plain = TransformerModel.build_model(args, task)
        if not (args.quant_noise_pq or args.quant_noise_scalar):  # which need fairseq's classes
            speed_up(plain)
        return cls(plain.encoder, plain.decoder, args)

    def prepare_for_inference_(self, cfg: Any) -> None:
        super().prepare_for_inference_(cfg)
        if cfg.generation.print_alignment and cfg.task._name != "translation":
            logger.warning(
                f"--task {cfg.task._name} prints stock fairseq's faulty links, unless it is a "
                "subclass of the task that fairseq.tasks.get_task('translation') gives"
            )

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        **options: Any,
    ) -> tuple[Tensor, dict[str, Any]]:
        encoder_out = self.encoder(src_tokens, src_lengths)
        return self.forward_decoder(prev_output_tokens, encoder_out, **options)

    def forward_decoder(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOut,
        with_links: bool = True,
        **options: Any,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Give logits ``(batch, target, vocabulary)``, and a dictionary of other outputs.

        With `with_links`, its ``log_attn`` is that of `link_log_probs`, and ``attn`` a list that
        holds the same as probabilities.
        """
        # No layer is number -1, so the translation pass keeps no attention weights.
        logits, extra = self.decoder(prev_output_tokens, encoder_out, alignment_layer=-1, **options)
        if with_links and options.get("incremental_state") is None:
            states = extra["inner_states"]
            reusable = not self.full_context_alignment and len(states) > self.decoder.num_layers
            extra["log_attn"] = self.link_log_probs(
                prev_output_tokens, encoder_out, states[self.alignment_layer] if reusable else None
            )
            extra["attn"] = [extra["log_attn"].exp()]
        return logits, extra

    def link_log_probs(
        self, prev_output_tokens: Tensor, encoder_out: EncoderOut, layer_input: Tensor | None = None
    ) -> Tensor:
        """Give ``(batch, target, source)`` in fp32; row j belongs to target token j."""
        by_head = cross_attention(
            self.decoder,
            prev_output_tokens,
            encoder_out,
            layer=self.alignment_layer,
            heads=self.alignment_heads,
            full_context=self.full_context_alignment,
            layer_input=layer_input,
        )
        mean = by_head.logsumexp(1) - math.log(self.alignment_heads)
        return at_step(mean, self.alignment_readout)


def _head_count(text: str) -> int | str:
    return ALL if text == ALL else int(text)


def _check_options(args: Namespace) -> None:
    layers, heads = args.decoder_layers, args.decoder_attention_heads
    if not 0 <= args.alignment_layer < layers:
        raise UsageError(
            f"--alignment-layer {args.alignment_layer} does not exist in a decoder of {layers} "
            f"layers. Choose from 0 to {layers - 1}, or count down from -1"
        )
    if not 1 <= args.alignment_heads <= heads:
        raise UsageError(
            f"--alignment-heads {args.alignment_heads} does not fit a layer of {heads} heads. "
            f"Choose from 1 to {heads}"
        )
    if args.no_cross_attention:
        raise UsageError("links are read from cross-attention, so drop --no-cross-attention")


def _follow_pruning(args: Namespace) -> None:
    """Pruning with ``decoder_layers_to_keep`` renumbers the layers."""
    if not isinstance(args.decoder_layers_to_keep, str):
        return
    kept = sorted(map(int, args.decoder_layers_to_keep.split(",")))
    if args.alignment_layer in kept:
        args.alignment_layer = kept.index(args.alignment_layer)
    else:
        logger.warning(f"the supervised layer {args.alignment_layer} is pruned: links will be poor")
        args.alignment_layer = max(len(kept) - 2, 0)
