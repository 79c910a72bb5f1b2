from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from fairseq_align.cli import options, source_options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.text.merge_codes import MergeCodes
from fairseq_align.text.subwords import Subwords
from fairseq_align.training.prepare import DEFAULT_VOCABULARY, prepare
from fairseq_align.training.vocabulary import Symbols, Vocabulary


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `prepare`."""
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to make")
    source_options.add_sources(parser, str(DEFAULT_VOCABULARY))
    parser.add_argument(
        "--valid-labels", metavar="FILE", help="word links for --valid, read as --labels FILE is"
    )
    parser.add_argument("--test", nargs=2, metavar=("SRC", "TGT"), help="text for fairseq-generate")

    group = parser.add_argument_group("for an existing translator, in place of --vocab-size")
    subwords = group.add_mutually_exclusive_group()
    subwords.add_argument("--sentencepiece-model", type=Path, metavar="FILE", help="its subwords")
    subwords.add_argument(
        "--bpe-codes", metavar="FILE", help="or its subword-nmt or fastBPE merges"
    )
    group.add_argument("--srcdict", metavar="FILE", help="its source dictionary")
    group.add_argument("--tgtdict", metavar="FILE", help="its target dictionary, if that differs")


def run(args: Namespace) -> None:
    """Write the data folder."""
    if args.valid_labels and not args.valid:
        raise UsageError("--valid-labels needs --valid SRC TGT")
    vocabulary = _vocabulary(args)
    with ExitStack() as stack:
        sources = source_options.open_sources(args, stack, args.test)
        if args.valid_labels:
            labels = options.link_file(args, args.valid_labels, "labels")
            sources = replace(sources, valid_labels=labels)
        prepare(sources, args.out, vocabulary)


def _vocabulary(args: Namespace) -> int | Vocabulary:
    files = [TextFile(path) for path in (args.srcdict, args.tgtdict) if path]
    if not (files or args.sentencepiece_model or args.bpe_codes):
        return args.vocab_size or DEFAULT_VOCABULARY
    if args.vocab_size:
        raise UsageError("the subwords or dictionaries are given, so drop --vocab-size")
    subwords = Subwords.load(args.sentencepiece_model) if args.sentencepiece_model else None
    if subwords and not files:
        return Vocabulary.joint(subwords)
    if not files:
        raise UsageError("--bpe-codes does not say which ids the subwords have. Add --srcdict FILE")
    splitter = MergeCodes(TextFile(args.bpe_codes)) if args.bpe_codes else subwords
    dictionaries = list(map(Symbols.read, files))
    return Vocabulary(splitter, (dictionaries[0], dictionaries[-1]))
