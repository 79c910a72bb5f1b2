from argparse import ArgumentParser, Namespace

from fairseq_align.cli import model_options, options, result_options, text_options
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import is_bilingual
from fairseq_align.formats.suffixes import suffix_of
from fairseq_align.links.choice import add_choice_args


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `translate`."""
    model_options.add_model(parser, meaning=model_options.MODEL_WITH_NETWORKS)
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help="lines of text, or an XLIFF, TMX or PO file, which is written back "
        "with its missing translations filled in (default: stdin)",
    )
    parser.add_argument(
        "--reverse",
        action="store_true",
        help="translate in the opposite direction, from the model's target language",
    )
    parser.add_argument(
        "--beam",
        type=options.positive(int),
        metavar="N",
        help="how many unfinished translations the search keeps at each step (default: 5, or the "
        "setting of a pretrained translator)",
    )
    parser.add_argument(
        "--retranslate", action="store_true", help="also replace the translations that a file has"
    )
    parser.add_argument(
        "--terms",
        metavar="FILE",
        help="a glossary in TSV, CSV or TBX, whose target terms the translations must use",
    )
    parser.add_argument(
        "--terms-encoding",
        type=options.encoding,
        metavar="NAME",
        help="the encoding of --terms (default: --encoding)",
    )
    parser.add_argument(
        "--copy-names",
        action="store_true",
        help="also copy the names that the model cannot spell. Numbers, addresses, emoji and "
        "placeholders are always kept",
    )
    text_options.add_markup(parser)
    options.add_symmetrize(parser, otherwise="as in `align`", ensemble=True)
    text_options.add_encoder(parser, "make the links also with", can_drop=True)
    text_options.add_text(parser)
    result_options.add_results(parser, for_toolkits=False)
    add_choice_args(parser)


def run(args: Namespace) -> None:
    """Translate a text as a stream, or fill in a bilingual file."""
    options.require_one_stdin([args.file, args.terms])
    text = text_options.text_files(args, args.file)
    model = model_options.load_model(args, text, args.reverse, args.encoder, to_translate=True)
    terms_encoding = args.terms_encoding or args.encoding
    chosen = {
        "reverse": args.reverse,
        "beam": args.beam,
        "terms": args.terms and TextFile(args.terms, terms_encoding, "--terms-encoding"),
        "copy_names": args.copy_names,
        "markup": args.markup,
        "tokenize": args.tokenize,
        "symmetrize": args.symmetrize,
        "threshold": args.threshold,
        "all_cores": True,
    }
    wants_json = args.format == "jsonl" or suffix_of(args.out) == "jsonl"
    if is_bilingual(args.file, tables=bool(args.languages)) and not wants_json:
        model.translate_file(text, args.out, retranslate=args.retranslate, **chosen)
    else:
        output = result_options.Output.of(args)
        output.write(
            model.translate_all(text, prints_bare_indices=output.has_bare_indices, **chosen)
        )
