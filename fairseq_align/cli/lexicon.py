from argparse import ArgumentParser, Namespace
from itertools import chain

from fairseq_align.apps.dictionary import lexicon
from fairseq_align.apps.link_sources import link_source
from fairseq_align.cli import model_options, options, result_options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.tables import write_table
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.text_files import UNNAMED, TextFiles, guess_languages
from fairseq_align.formats.toolkits import lexical_table, over_pieces

_MARIAN = "s2t", "t2s"
_FORMATS = "csv", "tbx", *_MARIAN, "tsv"
_HEADER = ("source", "target", "count", "p(target|source)", "p(source|target)", "line", "example")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `lexicon`."""
    text_options.add_pairs(parser)
    model_options.add_links_or_model(parser)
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
        default=1,
        metavar="N",
        help="keep entries seen this often (default: 1)",
    )
    parser.add_argument(
        "--min-probability",
        type=float,
        default=0.0,
        metavar="P",
        help="keep entries whose two conditional probabilities are both at least P (default: 0)",
    )
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        help="s2t and t2s are Marian's lexical tables (default: the suffix of --out, or else tsv)",
    )
    result_options.add_subwords(parser)
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Count the linked phrases, and write their table."""
    options.require_one_stdin([args.source, args.target, args.links])
    if not 0 <= args.min_probability <= 1:
        raise UsageError(f"--min-probability must be from 0 to 1, not {args.min_probability}")
    kind = args.format or next(
        (k for k in _FORMATS if options.has_suffix(args.out, f".{k}")), "tsv"
    )
    if args.subwords and kind not in _MARIAN:
        raise UsageError("--subwords goes only with --format s2t or t2s")
    text, subwords = text_options.text_files(args), result_options.subword_models(args)
    links = link_source(model_options.links_or_model(args), args.source)
    languages = _languages(text, links.languages) if kind == "tbx" else UNNAMED
    pairs = links.align_all(
        text.reviewed(),
        markup=args.markup,
        tokenize=args.tokenize,
        split_punctuation=kind not in _MARIAN,  # Marian looks words up as spaces separate them
    )
    if kind in _MARIAN:
        pieces = (over_pieces(pair, subwords) for pair in pairs) if subwords else pairs
        write_lines(lexical_table(pieces, reverse=kind == "t2s"), args.out)
        return
    entries = lexicon(
        pairs,
        max_words=args.max_words,
        min_count=args.min_count,
        min_probability=args.min_probability,
    )
    if kind == "tbx":
        from fairseq_align.formats.tbx import write_tbx  # imports lxml

        write_tbx((entry[:2] for entry in entries), languages, args.out)
        return
    rows = (
        e._replace(p_target=round(e.p_target, 4), p_source=round(e.p_source, 4)) for e in entries
    )
    write_table(chain([_HEADER], rows), args.out, is_csv=kind == "csv")


def _languages(text: TextFiles, of_model: tuple[str, str]) -> tuple[str, str]:
    names = [text.languages, guess_languages(text.open(of_model)), of_model]
    for source, target in filter(None, names):
        if (source, target) != UNNAMED:
            return source, target
    raise UsageError("TBX must name its languages. Add them, as in --languages en fr")
