import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from fairseq_align.apps.dictionary import Columns, LinkedPhrases, entries_of, linked_phrases
from fairseq_align.apps.link_sources import link_source
from fairseq_align.cli import model_options, options, result_options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.tables import write_table
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.suffixes import refuse_format_suffix, suffix_of
from fairseq_align.formats.text_files import UNNAMED, TextFiles, guess_languages
from fairseq_align.formats.toolkits import lexical_table, over_pieces
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.languages import coded_language
from fairseq_align.text.results import Alignment
from fairseq_align.text.splitting import SAMPLE_LINES

if TYPE_CHECKING:
    from fairseq_align.apps.term_extraction import Term
    from fairseq_align.model import Model

logger = logging.getLogger(__name__)

Pair = TypeVar("Pair", Alignment, LinkedPhrases)

_MARIAN = "s2t", "t2s"
_FORMATS = "csv", "tbx", *_MARIAN, "tsv"
_HEADER = ("source", "target", "count", "p(target|source)", "p(source|target)", "line", "example")
_TERM_HEADER = ("source", "target", "count", "share", "alternatives", "line", "example")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `lexicon`."""
    text_options.add_pairs(parser)
    model_options.add_links_or_model(parser)
    parser.add_argument(
        "--term-list",
        action="store_true",
        help="list only the terms of the text's domain, the most important first, and show which "
        "were translated in more than one way",
    )
    count = options.positive(int)
    parser.add_argument(
        "--max-words",
        type=count,
        default=3,
        metavar="N",
        help="the most words on each side of an entry (default: 3)",
    )
    parser.add_argument(
        "--min-count",
        type=count,
        metavar="N",
        help="keep only entries that occur at least N times (default: 1, or 2 with --term-list)",
    )
    parser.add_argument(
        "--min-probability",
        type=float,
        default=0.0,
        metavar="P",
        help="keep only entries whose probabilities are at least P (default: 0)",
    )
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        help="the format of the result; s2t and t2s are Marian's lexical tables "
        "(default: the suffix of --out, or else tsv)",
    )
    result_options.add_subwords(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Count the linked phrases, and write their table."""
    options.require_one_stdin([args.source, args.target, args.links])
    if not 0 <= args.min_probability <= 1:
        raise UsageError(f"--min-probability must be from 0 to 1, not {args.min_probability}")
    suffix = suffix_of(args.out)
    kind = args.format or (suffix if suffix in _FORMATS else None)
    if kind is None:
        refuse_format_suffix(args.out, "End it in .tsv, .csv or .tbx, or pass --format")
    if args.subwords and kind not in _MARIAN:
        raise UsageError("--subwords goes only with --format s2t or t2s")
    if args.term_list and kind in _MARIAN:
        raise UsageError(f"--term-list cannot be written as {kind}. Choose tsv, csv or tbx")
    text, subwords = text_options.text_files(args), result_options.subword_models(args)
    links = model_options.links_or_model(args)
    source = link_source(links, args.source)
    reading = {"markup": args.markup, "tokenize": args.tokenize, "all_cores": True}
    if kind in _MARIAN:  # Marian looks words up as spaces separate them
        pairs = source.align_all(text.reviewed(), **reading)
        pieces = (over_pieces(pair, subwords) for pair in pairs) if subwords else pairs
        write_lines(lexical_table(pieces, reverse=kind == "t2s"), args.out)
        return

    def read(function: Callable[[Alignment], Pair]) -> tuple[Iterable[Pair], tuple[str, str]]:
        """Return the result of `function` for each pair, and the languages if they are needed."""
        found = source.map_alignments(function, text.reviewed(), split_punctuation=True, **reading)
        if kind != "tbx":
            return found, UNNAMED
        sample = list(islice(found, SAMPLE_LINES))  # a pipe cannot be read a second time
        return chain(sample, found), _languages(text, links, sample)

    limits = {"min_probability": args.min_probability}
    if args.min_count:
        limits["min_count"] = args.min_count
    rows: Iterable[tuple[object, ...]]
    phrases: Iterable[tuple[str, str]]
    if args.term_list:
        from fairseq_align.apps.term_extraction import term_list  # reads lists of stop words

        alignments, languages = read(lambda pair: pair)
        terms = term_list(alignments, max_words=args.max_words, **limits)
        inconsistent = sum(bool(term.alternatives) for term in terms)
        logger.info(f"Found {len(terms):,} terms; {inconsistent:,} have more than one translation")
        phrases = (term[:2] for term in terms)
        rows = chain([_TERM_HEADER], map(_term_row, terms))
    else:
        linked, languages = read(lambda pair: linked_phrases(pair, args.max_words))
        entries = entries_of(linked, **limits)
        phrases = zip(entries.sources, entries.targets, strict=True)
        rows = chain([_HEADER], _entry_rows(entries))
    if kind == "tbx":
        from fairseq_align.formats.tbx import write_tbx  # imports lxml

        write_tbx(phrases, languages, args.out)
    else:
        write_table(rows, args.out, is_csv=kind == "csv")


def _entry_rows(entries: Columns) -> Iterable[tuple[object, ...]]:
    shares = map(_rounded, entries.p_targets), map(_rounded, entries.p_sources)
    return zip(*entries[:3], *shares, entries.lines, entries.examples, strict=True)


@lru_cache(1 << 14)  # writing a float is slow, and most entries have one of a few values
def _rounded(share: float) -> str:
    return str(round(share, 4))


def _term_row(term: "Term") -> tuple[object, ...]:
    others = "; ".join(f"{text} ({count}, line {line})" for text, count, line in term.alternatives)
    return *term[:3], _rounded(term.share), others, term.line, term.example


def _languages(text: TextFiles, links: "LinkFile | Model", sample: list[Pair]) -> tuple[str, str]:
    """Return the languages of the source and the target.

    The user's choice comes first. If the files name the model's languages or none, the model says
    which side has which.
    """
    if text.languages:
        return text.languages
    of_model = UNNAMED if isinstance(links, LinkFile) else links.languages
    named = guess_languages(text.open(of_model))
    if named and all(map(coded_language, named)) and set(named) != set(of_model):
        return named
    if isinstance(links, LinkFile) or of_model == UNNAMED:
        raise UsageError("TBX must name its languages. Add them, as in --languages en fr")
    return links.languages_of((pair.source, pair.target) for pair in sample)
