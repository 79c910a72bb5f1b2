import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_align.cli import model_options, options, text_options
from fairseq_align.files.writing import write_lines
from fairseq_align.view.figures import require_drawable
from fairseq_align.view.heat_map import draw_surveys


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `probe`."""
    model_options.add_model(parser, meaning=model_options.MODEL_WITH_NETWORKS)
    text_options.add_pairs(parser)
    parser.add_argument("gold", metavar="GOLD", help="the gold links of these pairs")
    options.add_link_options(parser, "gold")
    model_options.add_directions(parser)
    parser.add_argument("--json", action="store_true", help="print JSON, not tables")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw a heat map: .png, .svg or .pdf"
    )
    options.add_out(parser)


def run(args: Namespace) -> None:
    """Score every choice of heads, and write the tables."""
    options.require_one_stdin([args.source, args.target, args.gold])
    if args.plot:
        require_drawable(args.plot)
    text = text_options.text_files(args)
    model = model_options.load_model(args, text, args.direction == "reverse", encoder=False)
    surveys = model.probe(
        text,
        options.link_file(args, args.gold, "gold"),
        direction=args.direction,
        symmetrize=args.symmetrize,
        tokenize=args.tokenize,
        markup=args.markup,
    )
    if args.json:
        lines = [json.dumps({survey.direction: survey.record() for survey in surveys})]
    else:
        lines = [line for survey in surveys for line in ("", *survey.table())][1:]
    write_lines(lines, args.out)
    if args.plot:
        draw_surveys(surveys, args.plot)
