from argparse import ArgumentParser, Namespace
from pathlib import Path

import fairseq_align
from fairseq_align.cli import data_options, options
from fairseq_align.training.vocabulary import DEFAULT_VOCABULARY


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `prepare`."""
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to make")
    data_options.add_data(parser, str(DEFAULT_VOCABULARY))
    parser.add_argument(
        "--valid-labels",
        metavar="FILE",
        help="word links for --valid, in the same form as --labels FILE",
    )
    data_options.add_encoder_minutes(parser)
    data_options.add_text(parser, "test", "test text, which fairseq-generate will read")

    group = parser.add_argument_group("for an existing translator, in place of --vocab-size")
    subwords = group.add_mutually_exclusive_group()
    subwords.add_argument("--sentencepiece-model", type=Path, metavar="FILE", help="its subwords")
    subwords.add_argument(
        "--bpe-codes", metavar="FILE", help="or its subword-nmt or fastBPE merges"
    )
    subwords.add_argument(
        "--hf-model", metavar="NAME", help="or its hub name or folder, if it is from transformers"
    )
    group.add_argument("--srcdict", metavar="FILE", help="its source dictionary")
    group.add_argument("--tgtdict", metavar="FILE", help="its target dictionary, if that differs")


def run(args: Namespace) -> None:
    """Write the data folder."""
    valid_labels = args.valid_labels and options.link_file(args, args.valid_labels, "labels")
    fairseq_align.prepare(
        out=args.out,
        test=data_options.text(args, "test"),
        valid_labels=valid_labels,
        sentencepiece_model=args.sentencepiece_model,
        bpe_codes=args.bpe_codes,
        hf_model=args.hf_model,
        minutes=args.minutes,
        dictionaries=[path for path in (args.srcdict, args.tgtdict) if path],
        **data_options.data_arguments(args, args.test),
    )
