"""A Transformer with cross-attention heads that learn word links (Garg et al., 2019)."""

import math
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from fairseq.models import transformer_align as stock
from fairseq.models.transformer import TransformerEncoder, TransformerModel
from torch import Tensor
from torch.nn.functional import pad as pad_ends

from fairseq_align.errors import UsageError
from fairseq_align.models import architectures
from fairseq_align.models.decoder_pass import EncoderOut, cross_attention, query_states
from fairseq_align.models.kernels import speed_up
from fairseq_align.models.link_options import add_head_args, add_link_args, at_step, check_heads
from fairseq_align.models.refiner import Refiner
from fairseq_align.models.served_tasks import require_served

REFINER = "refiner"  # the name of the module, and so the prefix of its weights


class _SourceKeepingEncoder(TransformerEncoder):
    """An encoder that also returns its input ids, which the refiner needs."""

    def forward(self, src_tokens: Tensor, *args: Any, **options: Any) -> EncoderOut:
        return {**super().forward(src_tokens, *args, **options), "src_tokens": [src_tokens]}


class TransformerAlignModel(stock.TransformerAlignModel):
    """A Transformer whose chosen cross-attention heads are trained on links.

    Without a refiner it has the same parameters as fairseq's ``transformer_align``, so each can
    load the other's checkpoints.
    """

    def __init__(self, encoder: Any, decoder: Any, args: Namespace) -> None:
        super().__init__(encoder, decoder, args)
        self.alignment_readout: str = args.alignment_readout
        self.alignment_null: bool = args.alignment_null
        self.freeze_translator: bool = args.freeze_translator
        self.refiner = None
        if args.alignment_refiner:
            symbols = encoder.dictionary.symbols, decoder.dictionary.symbols
            self.refiner = Refiner(*symbols, args.encoder_embed_dim, args.decoder_embed_dim)
            encoder.__class__ = _SourceKeepingEncoder
        if self.freeze_translator:
            encoder.requires_grad_(False)
            decoder.requires_grad_(False)

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        """Add the options of ``transformer``, and those that say where links come from."""
        TransformerModel.add_args(parser)
        add_head_args(parser, "-2", "1")
        add_link_args(parser)
        parser.add_argument(
            "--freeze-translator",
            action=BooleanOptionalAction,
            help="train only the refiner, so that the model of --finetune-from-model translates "
            "exactly as before",
        )

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "TransformerAlignModel":
        """Check the options, and build the model from a plain Transformer's two halves."""
        architectures.base(args)
        args = architectures.as_namespace(args)
        _check_options(args)
        pruned_layer = _follow_pruning(args)
        plain = TransformerModel.build_model(args, task)
        if not (args.quant_noise_pq or args.quant_noise_scalar):  # these need fairseq's classes
            speed_up(plain, getattr(getattr(task, "cfg", args), "left_pad_target", False))
        model = cls(plain.encoder, plain.decoder, args)
        model._task_class, model._pruned_layer = type(task), pruned_layer
        return model

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        """Keep the refiner's initial weights when loading a checkpoint that has no refiner."""
        super().upgrade_state_dict_named(state_dict, name)
        prefix = f"{name}.{REFINER}.".lstrip(".")
        if self.refiner and not any(key.startswith(prefix) for key in state_dict):
            state_dict.update(self.refiner.state_dict(prefix=prefix))

    def train(self, mode: bool = True) -> "TransformerAlignModel":
        """Set the training mode. A frozen translator stays in evaluation mode, without dropout."""
        super().train(mode)
        if self.freeze_translator:
            self.encoder.eval()
            self.decoder.eval()
        return self

    def prepare_for_inference_(self, cfg: Any) -> None:
        """Prepare for generation. Refuse to print links under a task that could shift them."""
        super().prepare_for_inference_(cfg)
        if cfg.generation.print_alignment:
            require_served(self._task_class, "print the right links")

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        **options: Any,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Encode ``(batch, source)`` ids, and return the result of `forward_decoder`."""
        encoder_out = self.encoder(src_tokens, src_lengths)
        return self.forward_decoder(prev_output_tokens, encoder_out, **options)

    def forward_decoder(
        self,
        prev_output_tokens: Tensor,
        encoder_out: EncoderOut,
        with_links: bool = True,
        **options: Any,
    ) -> tuple[Tensor, dict[str, Any]]:
        """Return ``(batch, target, vocabulary)`` logits, and a dictionary of other outputs.

        With `with_links`, the dictionary has ``log_attn``, the result of `link_log_probs`, and
        ``attn``, a list that holds the same values as probabilities. With a refiner it also has
        ``head_log_attn``, the attention before refining.
        """
        # No layer has the index -1, so the translation pass computes no attention weights.
        logits, extra = self.decoder(prev_output_tokens, encoder_out, alignment_layer=-1, **options)
        if with_links and options.get("incremental_state") is None:
            states = extra["inner_states"]
            reusable = not self.full_context_alignment and len(states) > self.decoder.num_layers
            layer_input = states[self.alignment_layer] if reusable else None
            head, extra["log_attn"] = self._log_attention(
                prev_output_tokens, encoder_out, layer_input
            )
            extra["attn"] = [extra["log_attn"].exp()]
            if self.refiner and not self.freeze_translator:
                extra["head_log_attn"] = head
        return logits, extra

    def link_log_probs(self, prev_output_tokens: Tensor, encoder_out: EncoderOut) -> Tensor:
        """Return log attention in fp32, ``(batch, target, source)``. Row j is target token j."""
        # Only inference is refused, since training teaches the links to another layer.
        if self._pruned_layer is not None and self._is_generation_fast:
            raise UsageError(
                f"decoder_layers_to_keep removes layer {self._pruned_layer}, which learned the "
                "links. Keep that layer, or translate without links"
            )
        return self._log_attention(prev_output_tokens, encoder_out)[1]

    def _log_attention(
        self, decoder_input: Tensor, encoder_out: EncoderOut, layer_input: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the log attention before and after the refiner. Without one, they are equal."""
        states = query_states(
            self.decoder,
            decoder_input,
            encoder_out,
            layer=self.alignment_layer,
            full_context=self.full_context_alignment,
            layer_input=layer_input,
        )
        layer = self.decoder.layers[self.alignment_layer]
        by_head = cross_attention(layer, states, encoder_out, self.alignment_heads)
        mean = by_head.logsumexp(1) - math.log(self.alignment_heads)
        head = at_step(mean, self.alignment_readout)
        if self.refiner is None:
            return head, head

        # Row j's token is the input of step j + 1. The last row ends the sentence, and has none.
        pad = self.decoder.padding_idx
        target = pad_ends(decoder_input[:, 1:], (0, 1), value=pad)
        target = target.masked_fill(decoder_input.eq(pad), pad)
        (refined,) = self.refiner(
            head,
            encoder_out["src_tokens"][0],
            encoder_out["encoder_out"][0].transpose(0, 1),
            ~encoder_out["encoder_padding_mask"][0],
            target,
            at_step(states.transpose(0, 1), self.alignment_readout),
            target.ne(pad),
        )
        return head, refined


def _check_options(args: Namespace) -> None:
    check_heads(args, args.decoder_layers, args.decoder_attention_heads)
    if args.freeze_translator and not args.alignment_refiner:
        raise UsageError("--freeze-translator leaves nothing to train. Add --alignment-refiner")
    if args.no_cross_attention:
        raise UsageError("links are read from cross-attention, so drop --no-cross-attention")


def _follow_pruning(args: Namespace) -> int | None:
    """Renumber the alignment layer after pruning with ``decoder_layers_to_keep``.

    If that layer is removed, choose the penultimate one that remains, and return the old number.
    """
    if not isinstance(args.decoder_layers_to_keep, str):
        return None
    layer, kept = args.alignment_layer, sorted(map(int, args.decoder_layers_to_keep.split(",")))
    if layer in kept:
        args.alignment_layer = kept.index(layer)
        return None
    args.alignment_layer = max(len(kept) - 2, 0)
    return layer
