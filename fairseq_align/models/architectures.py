"""The named sizes of our networks. Each fills in the options that were not given."""

from argparse import Namespace
from typing import Any

from fairseq.models.lstm import base_architecture as stock_lstm
from fairseq.models.transformer import base_architecture, transformer_wmt_en_de_big

from fairseq_align.links.choice import ALL

MODEL_NAME = "transformer_align"
LSTM_NAME = "lstm_align"


def base(args: Namespace) -> None:
    """The paper's base model."""
    base_architecture(args)
    layers = args.decoder_layers
    saved_by_stock = hasattr(args, "_name") and not hasattr(args, "alignment_readout")
    if saved_by_stock and layers <= getattr(args, "alignment_layer", 0) == 4:
        del args.alignment_layer  # stock saves its fixed default even where no such layer exists
    _defaults(
        args,
        alignment_layer=max(layers - 2, 0),
        alignment_heads=1,
        full_context_alignment=False,
        alignment_readout="output",
        alignment_null=False,
    )
    if -layers <= args.alignment_layer < 0:
        args.alignment_layer += layers
    if args.alignment_heads == ALL:
        args.alignment_heads = args.decoder_attention_heads


def big(args: Namespace) -> None:
    """The paper's big model."""
    transformer_wmt_en_de_big(args)
    base(args)


def small(args: Namespace) -> None:
    """A model that two CPU cores can train in under an hour."""
    _defaults(args, encoder_embed_dim=128)
    _defaults(args, encoder_ffn_embed_dim=4 * args.encoder_embed_dim)
    _defaults(args, encoder_layers=3, encoder_attention_heads=4, encoder_normalize_before=True)
    _defaults(args, decoder_layers=3, decoder_attention_heads=4, decoder_normalize_before=True)
    base(args)
    # Stock fairseq and CTranslate2 know this name, and every size is now spelled out.
    args.arch = MODEL_NAME
    if hasattr(args, "_name"):
        args._name = MODEL_NAME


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


ARCHITECTURES = {
    MODEL_NAME: {
        MODEL_NAME: base,
        "transformer_wmt_en_de_big_align": big,
        "transformer_align_small": small,
    },
    LSTM_NAME: {LSTM_NAME: lstm},
}
FAMILIES = {name: family for family, sizes in ARCHITECTURES.items() for name in sizes}


def _defaults(args: Namespace, **values: Any) -> None:
    for name, value in values.items():
        if getattr(args, name, None) is None:
            setattr(args, name, value)
