"""``--arch hf_align``: a pretrained translator that learns word links."""

import math
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

import torch
from fairseq.models import FairseqEncoderDecoderModel
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

from fairseq_align.errors import UsageError
from fairseq_align.links.choice import ALL
from fairseq_align.models import architectures
from fairseq_align.models.hf.files import TranslatorFiles, TranslatorSpec
from fairseq_align.models.hf.halves import Decoder, Encoded, Encoder
from fairseq_align.models.hf.languages import choose_direction
from fairseq_align.models.hf.subwords import HfSubwords
from fairseq_align.models.link_options import (
    add_head_args,
    add_link_args,
    at_step,
    check_heads,
    count_heads,
)
from fairseq_align.models.refiner import Refiner

TRANSLATOR = "translator"  # the name of the module, and so the prefix of its weights

_REFINER_GAIN = 32
_USUAL_POSITIONS = 512


class _Gain(nn.Module):
    """Makes a weight learn faster, by storing it smaller. Adam moves all weights equally far.

    A new refiner needs a far higher learning rate than a pretrained translator, and fairseq has
    only one.
    """

    def forward(self, stored: Tensor) -> Tensor:
        return stored * _REFINER_GAIN

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight / _REFINER_GAIN


class HfAlignModel(FairseqEncoderDecoderModel):
    """An encoder-decoder from transformers, with an optional refiner.

    A translator may have only one direction, so the refiner gives the links of both.
    """

    def __init__(self, args: Namespace, files: TranslatorFiles, dictionaries: list[Any]) -> None:
        tokenizer = files.tokenizer()
        direction = choose_direction(files, tokenizer, (args.source_lang, args.target_lang))
        subwords = HfSubwords.of_both_sides(tokenizer)
        for dictionary, side in zip(dictionaries, subwords, strict=True):
            if len(dictionary) == dictionary.nspecial:  # there is no data folder
                for symbol in side.symbols:
                    dictionary.add_symbol(symbol)
            if dictionary.symbols != side.symbols:
                raise UsageError(
                    f"the data does not have the dictionaries of {files.spec.name}. Make it with "
                    f"`fairseq-align prepare SRC TGT --hf-model {files.spec.name}`"
                )
        network = files.network()
        super().__init__(Encoder(dictionaries[0]), Decoder(dictionaries[1], network))
        limit = getattr(files.config, "max_position_embeddings", _USUAL_POSITIONS)
        for half, side in zip((self.encoder, self.decoder), subwords, strict=True):
            half.wrap(network, side.ids, direction, limit)
        network.get_decoder().layerdrop = 0  # links are trained in the layers that they are read in
        self.translator = network.requires_grad_(False) if args.freeze_translator else network
        self.args, self.files, self.tokenizer, self.subwords = args, files, tokenizer, subwords
        self.direction = direction

        layers, heads = len(self.decoder.attentions), self.decoder.heads
        if args.alignment_layer is None:
            args.alignment_layer = (layers - 1) // 2
        count_heads(args, layers, heads)
        check_heads(args, layers, heads)
        self.alignment_layer: int = args.alignment_layer
        self.alignment_heads: int = args.alignment_heads
        self.alignment_readout: str = args.alignment_readout
        self.alignment_null: bool = args.alignment_null
        self.full_context_alignment: bool = args.full_context_alignment
        self.learns_only_links: bool = args.freeze_translator
        self.refiner = None
        if args.alignment_refiner:
            width = files.config.hidden_size
            self.refiner = Refiner(subwords[0].symbols, subwords[1].symbols, width, width, 2)
            for module in list(self.refiner.modules()):
                for name, _ in list(module.named_parameters(recurse=False)):
                    register_parametrization(module, name, _Gain())
        self.train()

    @staticmethod
    def add_args(parser: ArgumentParser) -> None:
        """Add the options that name the translator, and those that say where links come from."""
        parser.add_argument(
            "--hf-model", metavar="NAME", help="the translator: a name on the hub, or a folder"
        )
        parser.add_argument(
            "--hf-revision", metavar="COMMIT", help="its revision on the hub (default: the newest)"
        )
        add_head_args(parser, "the middle one", ALL)
        add_link_args(parser, "input")
        parser.add_argument(
            "--freeze-translator",
            action=BooleanOptionalAction,
            help="train only the refiner, so that translations do not change (default: on)",
        )

    @classmethod
    def build_model(cls, args: Namespace, task: Any) -> "HfAlignModel":
        """Load the translator, and record in `args` exactly which one it is."""
        architectures.hf(args)
        if not args.hf_model:
            raise UsageError(f"--arch {architectures.HF_NAME} needs --hf-model NAME")
        if args.freeze_translator and not args.alignment_refiner:
            raise UsageError("--freeze-translator leaves nothing to train. Add --alignment-refiner")
        if task.cfg.left_pad_target:
            raise UsageError(f"--arch {architectures.HF_NAME} cannot take --left-pad-target")
        for name in ("source_lang", "target_lang"):
            ours, asked = getattr(args, name, None), getattr(task.cfg, name)
            if ours and asked and ours != asked:
                raise UsageError(f"this network has --{name.replace('_', '-')} {ours}, not {asked}")
            setattr(args, name, ours or asked)
        files = TranslatorFiles(TranslatorSpec.of(args).seen_from(Path(task.cfg.data)))
        for name, value in files.spec.options().items():
            setattr(args, name, value)
        if args.full_context_alignment:
            files.require_full_context()
        dictionaries = [task.source_dictionary, task.target_dictionary]
        return cls(architectures.as_namespace(args), files, dictionaries)

    def state_dict(self, *args: Any, **options: Any) -> Any:
        """Return the weights. Those of a frozen translator stay in its own files."""
        weights = super().state_dict(*args, **options)
        if self.args.freeze_translator:
            prefix = f"{options.get('prefix', '')}{TRANSLATOR}."
            for name in [name for name in weights if name.startswith(prefix)]:
                del weights[name]
        return weights

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        """Keep the present weights of the translator or the refiner, if a checkpoint has none."""
        if self.args.freeze_translator and any(key.startswith(TRANSLATOR) for key in state_dict):
            raise UsageError(
                "that checkpoint has a fine-tuned translator, whose weights a frozen one would not "
                "save. Add --no-freeze-translator"
            )
        for part, module in self.named_children():
            if not any(key.startswith(f"{part}.") for key in state_dict):
                state_dict.update(module.state_dict(prefix=f"{part}."))

    def train(self, mode: bool = True) -> "HfAlignModel":
        """Set the training mode. A frozen translator stays in evaluation mode, without dropout."""
        super().train(mode)
        self.translator.train(mode and not self.args.freeze_translator)
        return self

    def forward(
        self,
        src_tokens: Tensor,
        src_lengths: Tensor,
        prev_output_tokens: Tensor,
        with_links: bool = False,
        features_only: bool = False,
    ) -> tuple[Tensor | None, dict[str, Tensor]]:
        """Return ``(batch, target, vocabulary)`` logits, and any results of `link_outputs`.

        With `features_only`, the decoder stops at the alignment layer, and there are no logits.
        """
        encoded, logits, queries = self.encoder(src_tokens), None, None
        if not features_only:
            with self.decoder.recording() as queries:
                logits, _ = self.decoder(prev_output_tokens, encoded)
        return logits, self.link_outputs(prev_output_tokens, encoded, queries) if with_links else {}

    def link_log_probs(self, prev_output_tokens: Tensor, encoder_out: Encoded) -> Tensor:
        """Return log attention in fp32, ``(batch, target, source)``. Row j is target token j."""
        return self.link_outputs(prev_output_tokens, encoder_out)["log_attn"]

    def link_outputs(
        self, decoder_input: Tensor, encoded: Encoded, queries: list[Tensor] | None = None
    ) -> dict[str, Tensor]:
        """Return ``(batch, target, source)`` log attention, by name.

        ``log_attn`` gives the links. A refiner adds ``reverse_log_attn``, which is normalized over
        the target. While the translator learns too, ``head_log_attn`` is the unrefined attention.

        Args:
            queries: what the decoder has recorded in a pass that translates, if there was one.
        """
        layer, full_context = self.alignment_layer, self.full_context_alignment
        if queries is None or full_context:
            queries = self.decoder.query_states(decoder_input, encoded, layer + 1, full_context)
        by_head = self.decoder.cross_attention(layer, queries[layer], encoded)
        mean = by_head[:, : self.alignment_heads].logsumexp(1) - math.log(self.alignment_heads)
        if self.refiner is None:
            return {"log_attn": at_step(mean, self.alignment_readout)}

        pad, end = self.decoder.dictionary.pad(), self.decoder.dictionary.eos()
        in_target = decoder_input.ne(pad)
        is_text = nn.functional.pad(in_target[:, 1:], (0, 1))
        target = torch.where(is_text, decoder_input.roll(-1, 1), torch.where(in_target, end, pad))
        # The end of the target stands for NULL. It is never an input, so it takes the first step.
        steps = (is_text.cumsum(1) - int(self.alignment_readout == "output")) * is_text
        head, states = (x.take_along_dim(steps[..., None], 1) for x in (mean, queries[layer]))
        source_states = encoded.states.take_along_dim(encoded.places[..., None], 1)
        source = encoded.tokens, _normalized(source_states), encoded.tokens.ne(pad)
        forward, reverse = self.refiner(head, *source, target, _normalized(states), in_target)
        outputs = {"log_attn": forward, "reverse_log_attn": reverse}
        return outputs if self.args.freeze_translator else {**outputs, "head_log_attn": head}

    def every_layer(self, decoder_input: Tensor, encoded: Encoded, depth: int) -> list[Tensor]:
        """Return the log attention of all heads in each of the lowest `depth` layers."""
        found = self.decoder.query_states(
            decoder_input, encoded, depth, self.full_context_alignment
        )
        return [self.decoder.cross_attention(n, states, encoded) for n, states in enumerate(found)]


def _normalized(states: Tensor) -> Tensor:
    """Give the states of every family the same scale."""
    return nn.functional.layer_norm(states, states.shape[-1:])
