"""Options that say what `prepare` and `train` learn from."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path

from fairseq_align.aligners import EFLOMAL, HMM, LABELLERS, EncoderSpec
from fairseq_align.cli import options
from fairseq_align.cli.text_options import (
    add_encoder,
    add_pairs,
    add_terms,
    encoder_for,
    glossary,
    parallel_text,
)
from fairseq_align.errors import InputError, UsageError
from fairseq_align.formats.bilingual import BilingualText
from fairseq_align.text.gold import GoldPair, read_gold
from fairseq_align.text.parallel import Corpus, ParallelText, open_corpus
from fairseq_align.training.sources import NO_LABELS, OWN_LABELS, UNNAMED, Sources, language_names


def add_sources(parser: ArgumentParser, default_vocabulary: str, trains: bool = False) -> None:
    """Add the text, its labels and its subwords. Some apply only to a command that `trains`."""
    add_pairs(parser)
    own = f"{OWN_LABELS} (those of a first model that only translates), " * trains
    parser.add_argument(
        "--labels",
        metavar="ALIGNER|FILE",
        help=f"links to learn from: {', '.join(LABELLERS)}, {own}{NO_LABELS}, or a file of "
        f"word links (default: {HMM})",
    )
    options.add_link_options(parser, "labels")
    add_encoder(parser, "add to the model" if trains else "add to the labels", optional=trains)
    parser.add_argument(
        "--train-gold",
        nargs=3,
        metavar=("SRC", "TGT", "LINKS"),
        help="gold links for some pairs, in the corpus or not; the model learns their style",
    )
    options.add_link_options(parser, "train-gold")
    options.add_device(parser)
    add_terms(parser, "a word list, to guide the labels and to learn translations from")
    parser.add_argument(
        "--valid", nargs=2, metavar=("SRC", "TGT"), help="validation text (default: held out)"
    )
    parser.add_argument(
        "--vocab-size",
        type=options.positive(int),
        metavar="N",
        help=f"subwords to learn for both languages together (default: {default_vocabulary})",
    )
    for side in ("source", "target"):
        parser.add_argument(
            f"--{side}-lang", metavar="NAME", help=f"the {side}'s name (default: its file's suffix)"
        )


def open_sources(
    args: Namespace,
    stack: ExitStack,
    test: list[str] | None = None,
    encoder: EncoderSpec | None = None,
) -> Sources:
    """Check and copy the text. `encoder` is that of the model to go on from."""
    sets = args.valid, test, args.train_gold, getattr(args, "gold", None)
    others = (path for paths in sets for path in paths or ())
    options.require_one_stdin([args.source, args.target, args.labels, args.terms, *others])
    labels = HMM if args.labels is None else args.labels
    methods = (*LABELLERS, OWN_LABELS, NO_LABELS)
    if args.labels not in (None, EFLOMAL) and (labels not in methods or Path(labels).is_file()):
        if labels != "-" and not Path(labels).exists():
            raise UsageError(f"--labels {labels} is not a file, nor one of: {', '.join(methods)}")
        labels = options.link_file(args, labels, "labels")

    if args.train_gold and labels == NO_LABELS:
        raise UsageError(f"--labels {NO_LABELS} learns no links, so drop it or --train-gold")
    encoder = encoder_for(labels, args.encoder, encoder)
    text, languages = training_text(args)
    likely = None if languages == UNNAMED else languages
    given = gold_pairs(args, args.train_gold, "train-gold", likely)
    gold = {index: pair for index, pair in enumerate(given) if pair.links.sure}
    if given and not gold:
        raise InputError(f"{args.train_gold[2]} has no sure link to learn from, such as 1-2")

    def corpus(text: ParallelText) -> Corpus:
        return stack.enter_context(open_corpus(text, args.tokenize))

    valid, held_back = (
        corpus(parallel_text(args, paths, likely)) if paths else None
        for paths in (args.valid, test)
    )
    terms = glossary(args, languages)
    return Sources(
        corpus(text), languages, labels, valid, held_back, terms, gold, encoder, args.device
    )


def training_text(
    args: Namespace, likely: tuple[str, str] | None = None
) -> tuple[ParallelText, tuple[str, str]]:
    """Give SRC and TGT, and the names of their languages."""
    named = (args.source_lang, args.target_lang) if args.source_lang and args.target_lang else None
    text = parallel_text(args, likely=None if named == UNNAMED else named or likely)
    if args.languages and not isinstance(text, BilingualText):
        source, target = (code.replace("-", "_") for code in args.languages)
        return text, language_names(None, args.source_lang or source, args.target_lang or target)
    return text, language_names(text, args.source_lang, args.target_lang)


def gold_pairs(
    args: Namespace, paths: list[str] | None, name: str, likely: tuple[str, str] | None
) -> list[GoldPair]:
    """Read the option ``--NAME SRC TGT LINKS``, whose text is `likely` in these languages."""
    if not paths:
        return []
    links = options.link_file(args, paths[2], name)
    return read_gold(parallel_text(args, paths[:2], likely), links, args.tokenize)
