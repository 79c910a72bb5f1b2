"""Options of the commands that read sentences."""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from fairseq_align.cli import options
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.labels import BY_ENCODER, DEFAULT_ENCODER, DEFAULT_LABELLER, LABELLERS, VOTERS
from fairseq_align.links.confidence import DEFAULT_THRESHOLD, SURE
from fairseq_align.pipeline.sources import NO_LABELS, OWN_LABELS, Sources, language_names
from fairseq_align.text.gold import GoldPair, read_gold
from fairseq_align.text.parallel import Corpus, ParallelText, open_corpus
from fairseq_align.text.results import Alignment
from fairseq_align.uses.glossary import Glossary, read_glossary

logger = logging.getLogger(__name__)


def add_pairs(parser: ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "source",
        nargs="?" if optional else None,
        default="-",
        metavar="SRC",
        help="source sentences, one a line; without TGT, `source ||| target` or tab-separated "
        "lines; - is stdin",
    )
    parser.add_argument("target", nargs="?", metavar="TGT", help="their translations")
    add_text(parser)


def add_text(parser: ArgumentParser) -> None:
    options.add_encoding(parser)
    parser.add_argument(
        "--tokenize",
        action="store_true",
        help="split off punctuation and segment unspaced scripts; indices then count those tokens",
    )


def parallel_text(args: Namespace, paths: Iterable[str | None] | None = None) -> ParallelText:
    paths = list(paths or (args.source, args.target))
    options.require_one_stdin(paths)
    return ParallelText(*(TextFile(path, args.encoding) for path in paths if path is not None))


def add_results(parser: ArgumentParser) -> None:
    options.add_out(parser)
    parser.add_argument(
        "--format",
        choices=["pharaoh", "jsonl"],
        default="pharaoh",
        help="jsonl adds the words, their character offsets and each link's confidence",
    )
    parser.add_argument(
        "--threshold",
        type=options.probability,
        metavar="P",
        help="the least confidence of a link: lower for recall, higher for precision "
        f"(default: {DEFAULT_THRESHOLD} in a vote)",
    )
    parser.add_argument(
        "--possible",
        action="store_true",
        help=f"print links with a confidence under {SURE} as possible ones: 1p2",
    )


def write_results(args: Namespace, results: Iterable[Alignment]) -> None:
    if args.format == "jsonl":
        if args.possible:
            logger.warning("--possible changes nothing in jsonl, which has the confidences")
        write_lines(map(Alignment.to_json, results), args.out)
    else:
        write_lines((result.to_pharaoh(possible=args.possible) for result in results), args.out)


def add_encoder(parser: ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--encoder",
        nargs="?",
        const=DEFAULT_ENCODER,
        type=_encoder_name,
        metavar="NAME",
        help=f"give a pretrained multilingual encoder a say in the {what}: a folder, or a hub "
        "name to download (without NAME: %(const)s)",
    )


def _encoder_name(name: str) -> str:
    if Path(name).is_file():
        raise ArgumentTypeError(f"{name} is a file. To use the default, put --encoder last")
    return name


def encoder_for(labeller: object, name: str | None) -> str | None:
    if name and labeller not in VOTERS:
        raise UsageError(f"--encoder has a say only in the labels of {' or '.join(VOTERS)}")
    return name or (DEFAULT_ENCODER if labeller == BY_ENCODER else None)


def gold_pairs(args: Namespace, paths: list[str] | None, name: str) -> list[GoldPair]:
    """Read the option ``--NAME SRC TGT LINKS``."""
    if not paths:
        return []
    links = options.link_file(args, paths[2], name)
    return read_gold(parallel_text(args, paths[:2]), links, args.tokenize)


def add_skip_markup(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--markup", action="store_true", help="skip inline HTML and XLIFF tags on both sides"
    )


def add_terms(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--terms", metavar="FILE", help=f"{purpose}; TSV or CSV")
    parser.add_argument(
        "--terms-encoding", type=options.encoding, metavar="NAME", help="default: --encoding"
    )


def glossary(args: Namespace, languages: tuple[str, str]) -> Glossary | None:
    file = TextFile(args.terms, args.terms_encoding or args.encoding, "--terms-encoding")
    return read_glossary(file, languages) if args.terms else None


def add_sources(parser: ArgumentParser, default_vocabulary: str, trains: bool = False) -> None:
    add_pairs(parser)
    own = f"{OWN_LABELS} (those of a first model that only translates), " * trains
    parser.add_argument(
        "--labels",
        metavar="METHOD|FILE",
        help=f"links to learn from: {', '.join(LABELLERS)}, {own}{NO_LABELS}, or a file of "
        f"word links (default: {DEFAULT_LABELLER})",
    )
    options.add_link_options(parser, "labels")
    add_encoder(parser, "labels")
    parser.add_argument(
        "--train-gold",
        nargs=3,
        metavar=("SRC", "TGT", "LINKS"),
        help="gold links to learn from, above the labels, for part of the corpus or for more pairs",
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
        parser.add_argument(f"--{side}-lang", metavar="NAME", help="default: the file's suffix")


def open_sources(args: Namespace, stack: ExitStack, test: list[str] | None = None) -> Sources:
    others = (path for paths in (args.valid, test, args.train_gold) for path in paths or ())
    options.require_one_stdin([args.source, args.target, args.labels, args.terms, *others])
    labels = DEFAULT_LABELLER if args.labels is None else args.labels
    methods = (*LABELLERS, OWN_LABELS, NO_LABELS)
    if args.labels not in (None, "eflomal") and (labels not in methods or Path(labels).is_file()):
        if labels != "-" and not Path(labels).exists():
            raise UsageError(f"--labels {labels} is not a file, nor one of: {', '.join(methods)}")
        labels = options.link_file(args, labels, "labels")

    if args.train_gold and labels == NO_LABELS:
        raise UsageError(f"--labels {NO_LABELS} learns no links, so drop it or --train-gold")
    encoder = encoder_for(labels, args.encoder)
    given = gold_pairs(args, args.train_gold, "train-gold")
    gold = {index: pair for index, pair in enumerate(given) if pair.links.sure}
    if given and not gold:
        raise InputError(f"{args.train_gold[2]} has no sure link to learn from, such as 1-2")

    def corpus(paths: list[str] | None) -> Corpus:
        return stack.enter_context(open_corpus(parallel_text(args, paths), args.tokenize))

    languages = language_names(parallel_text(args), args.source_lang, args.target_lang)
    valid, held_back = (corpus(paths) if paths else None for paths in (args.valid, test))
    terms = glossary(args, languages)
    return Sources(
        corpus(None), languages, labels, valid, held_back, terms, gold, encoder, args.device
    )
