"""Options of the commands that read sentences."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from fairseq_align.cli import options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import write_lines
from fairseq_align.labels import DEFAULT_LABELLER, LABELLERS
from fairseq_align.pipeline.prepare import NO_LABELS, OWN_LABELS, Sources, language_names
from fairseq_align.text.parallel import Corpus, ParallelText, open_corpus
from fairseq_align.text.results import Alignment
from fairseq_align.uses.glossary import Glossary, read_glossary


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


def write_results(args: Namespace, results: Iterable[Alignment]) -> None:
    write_lines(map(Alignment.to_json if args.format == "jsonl" else str, results), args.out)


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
        default=DEFAULT_LABELLER,
        metavar="METHOD|FILE",
        help=f"links to learn from: {', '.join(LABELLERS)}, {own}{NO_LABELS}, or a file of "
        "word links (default: %(default)s)",
    )
    options.add_link_options(parser, "labels")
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
    options.require_one_stdin(
        [args.source, args.target, args.labels, args.terms, *(args.valid or ()), *(test or ())]
    )
    labels = args.labels
    methods = (*LABELLERS, OWN_LABELS, NO_LABELS)
    if labels != DEFAULT_LABELLER and (labels not in methods or Path(labels).is_file()):
        if labels != "-" and not Path(labels).exists():
            raise UsageError(f"--labels {labels} is not a file, nor one of: {', '.join(methods)}")
        labels = options.link_file(args, labels, "labels")

    def corpus(paths: list[str] | None) -> Corpus:
        return stack.enter_context(open_corpus(parallel_text(args, paths), args.tokenize))

    languages = language_names(parallel_text(args), args.source_lang, args.target_lang)
    valid, held_back = (corpus(paths) if paths else None for paths in (args.valid, test))
    return Sources(corpus(None), languages, labels, valid, held_back, glossary(args, languages))
