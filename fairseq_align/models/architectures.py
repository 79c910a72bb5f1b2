"""The architectures that ``--arch`` can name. Each fills in the options that were not given."""

import os
from argparse import Namespace
from collections.abc import Callable
from functools import wraps
from typing import Any

from fairseq import checkpoint_utils
from fairseq.models.lstm import base_architecture as stock_lstm
from fairseq.models.transformer import (
    TransformerConfig,
    base_architecture,
    transformer_wmt_en_de_big,
)
from omegaconf import OmegaConf, open_dict

from fairseq_align.errors import UsageError
from fairseq_align.links.choice import ALL
from fairseq_align.models.link_options import count_heads

MODEL_NAME = "transformer_align"
LSTM_NAME = "lstm_align"
HF_NAME = "hf_align"

# The options in which a Transformer must match the checkpoint that it is fine-tuned from.
TRANSFORMER_SHAPE = [
    *(
        f"{half}_{option}"
        for half in ("encoder", "decoder")
        for option in ("layers", "embed_dim", "ffn_embed_dim", "attention_heads")
        + ("normalize_before", "learned_pos")
    ),
    *("share_all_embeddings", "share_decoder_input_output_embed", "activation_fn"),
    *("layernorm_embedding", "no_scale_embedding", "no_token_positional_embeddings"),
]


def as_namespace(args: Any) -> Namespace:
    """Return the options as a Namespace.

    ``fairseq-hydra-train`` passes a config instead, in which every missing option reads as None.
    """
    if not OmegaConf.is_config(args):
        return args
    options: Any = OmegaConf.to_container(args, resolve=True)
    return Namespace(**{"arch": options.get("_name"), **options})


def _architecture(fill: Callable[[Namespace], None]) -> Callable[[Any], None]:
    """Make an architecture function accept hydra's configs as well as a Namespace."""

    @wraps(fill)
    def architecture(args: Any) -> None:
        options = as_namespace(args)
        fill(options)
        if options is not args:
            with open_dict(args):
                # fairseq's trainer compares base_layers with 0, whatever the model.
                args.merge_with({"base_layers": 0, **vars(options)})

    return architecture


@_architecture
def base(args: Namespace) -> None:
    """The paper's base model."""
    base_architecture(args)
    layers = args.decoder_layers
    saved_by_stock = hasattr(args, "_name") and not hasattr(args, "alignment_readout")
    if saved_by_stock and layers <= getattr(args, "alignment_layer", 0) == 4:
        del (
            args.alignment_layer
        )  # stock fairseq saves its default, 4, even if that layer is missing
    _defaults(
        args,
        alignment_layer=max(layers - 2, 0),
        alignment_heads=1,
        full_context_alignment=False,
        alignment_readout="output",
        alignment_null=False,
        alignment_refiner=False,
        freeze_translator=False,
    )
    count_heads(args, layers, args.decoder_attention_heads)


@_architecture
def big(args: Namespace) -> None:
    """The paper's big model."""
    transformer_wmt_en_de_big(args)
    base(args)


@_architecture
def small(args: Namespace) -> None:
    """A model that two CPU cores can train in under an hour."""
    _defaults(args, encoder_embed_dim=128)
    _defaults(args, encoder_ffn_embed_dim=4 * args.encoder_embed_dim)
    _defaults(args, encoder_layers=3, encoder_attention_heads=4, encoder_normalize_before=True)
    _defaults(args, decoder_layers=3, decoder_attention_heads=4, decoder_normalize_before=True)
    base(args)
    _save_as_base(args)


@_architecture
def from_pretrained(args: Namespace) -> None:
    """A Transformer with the same sizes as the checkpoint of ``--finetune-from-model``."""
    path = getattr(args, "finetune_from_model", None)
    if not (path and os.path.isfile(path)):
        raise UsageError(
            f"--arch {MODEL_NAME}_from_pretrained needs a checkpoint, as --finetune-from-model"
        )
    saved = TransformerConfig.from_namespace(
        checkpoint_utils.load_checkpoint_to_cpu(path)["cfg"].model
    )
    others = ["decoder_input_dim", "decoder_output_dim", "cross_self_attention"]
    for name in [*TRANSFORMER_SHAPE, *others]:
        # fairseq's parser sets on/off options to False when they are not given.
        if not getattr(args, name, None):
            setattr(args, name, getattr(saved, name))
    for name in ("max_source_positions", "max_target_positions"):  # for learned positions
        setattr(args, name, getattr(saved, name))
    base(args)
    _save_as_base(args)


@_architecture
def lstm(args: Namespace) -> None:
    """Two layers on each side. The decoder's sizes follow the encoder's."""
    _defaults(args, encoder_embed_dim=512, encoder_layers=2, encoder_bidirectional=False)
    _defaults(args, encoder_hidden_size=args.encoder_embed_dim)
    _defaults(args, decoder_embed_dim=args.encoder_embed_dim, decoder_layers=args.encoder_layers)
    _defaults(
        args,
        decoder_hidden_size=args.encoder_hidden_size * (1 + args.encoder_bidirectional),
        decoder_out_embed_dim=args.decoder_embed_dim,
        decoder_attention="dot",
        alignment_readout="output",
        alignment_null=False,
    )
    stock_lstm(args)


@_architecture
def hf(args: Namespace) -> None:
    """A translator from transformers. Its sizes, and so its alignment layer, are known later."""
    _defaults(args, hf_model=None, hf_revision=None, hf_fingerprint=None, freeze_translator=True)
    _defaults(
        args,
        alignment_layer=None,
        alignment_heads=ALL,
        full_context_alignment=False,
        alignment_readout="input",
        alignment_null=True,
        alignment_refiner=True,
    )


ARCHITECTURES = {
    MODEL_NAME: {
        MODEL_NAME: base,
        "transformer_wmt_en_de_big_align": big,
        "transformer_align_small": small,
        "transformer_align_from_pretrained": from_pretrained,
    },
    LSTM_NAME: {LSTM_NAME: lstm},
    HF_NAME: {HF_NAME: hf},
}
FAMILIES = {name: family for family, sizes in ARCHITECTURES.items() for name in sizes}


def _save_as_base(args: Namespace) -> None:
    """Rename the architecture to ``transformer_align``, which stock fairseq and CTranslate2 know.

    Nothing is lost, since every size has been set explicitly by now.
    """
    args.arch = MODEL_NAME
    if hasattr(args, "_name"):
        args._name = MODEL_NAME


def _defaults(args: Namespace, **values: Any) -> None:
    for name, value in values.items():
        if getattr(args, name, None) is None:
            setattr(args, name, value)
