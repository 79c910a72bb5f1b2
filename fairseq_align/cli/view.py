import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_align.cli import model_options, options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.files.streaming import line_batches
from fairseq_align.text.linked import alignments
from fairseq_align.text.words import LONGEST_TEXT, is_huge, split_unless_huge
from fairseq_align.view.output import is_figure, narrowed, write_scene
from fairseq_align.view.scene import Scene

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `view`."""
    parser.add_argument("source", metavar="SRC", help="source sentences, one a line")
    parser.add_argument("target", metavar="TGT", help="their translations")
    parser.add_argument("links", nargs="*", metavar="LINKS", help="files to show, and to compare")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="a page (.html), or a figure of one pair (.png, .svg, .pdf)",
    )
    parser.add_argument(
        "--line", type=options.positive(int), metavar="N", help="only this pair (for a figure: 1)"
    )
    options.add_link_options(parser, "links")
    parser.add_argument("--gold", metavar="FILE", help="mark links as right, wrong or missed")
    options.add_link_options(parser, "gold")
    text_options.add_text(parser)
    meaning = f"adds its attention, and without LINKS its links: {model_options.ANY_MODEL}"
    model_options.add_model(parser, "--model", meaning)
    parser.add_argument(
        "--attention-pairs",
        type=options.positive(int),
        default=500,
        metavar="N",
        help="keep the attention of the first N pairs, since it is large (default: 500)",
    )


def run(args: Namespace) -> None:
    """Write the page or the figure."""
    options.require_one_stdin([args.source, args.target, args.gold, *args.links])
    is_figure(args.out)
    if not (args.links or args.model):
        raise UsageError("there is nothing to show. Give LINKS, or --model")
    texts = list(text_options.parallel_text(args))
    engine = args.model and model_options.open_model(args, model_options.model_paths(args), False)
    tokenize = engine.tokenize if engine else args.tokenize
    pairs = [(split_unless_huge(s, tokenize), split_unless_huge(t, tokenize)) for s, t in texts]
    for line, sides in enumerate(texts if args.links else (), 1):  # a model warns by itself
        if any(map(is_huge, sides)):
            logger.warning(f"line {line} has no links: a side has over {LONGEST_TEXT:,} characters")

    systems = {
        name: alignments(pairs, options.link_file(args, path, "links"), args.source)
        for name, path in zip(_names(args.links), args.links, strict=True)
    } or {"model": engine.align(line_batches(texts))}
    gold = options.link_file(args, args.gold, "gold") if args.gold else None
    scene = narrowed(Scene.of(systems, gold), args.out, args.line)
    if engine and engine.ensemble.networks:
        from fairseq_align.inference.inspection import word_attention  # imports torch

        first = scene.pairs[: args.attention_pairs]
        found = word_attention(engine, [pairs[pair.line - 1] for pair in first])
        for pair, attention in zip(first, found, strict=True):
            pair.attention = attention
        if len(first) < len(scene.pairs):
            logger.info(f"Only the first {len(first)} pairs have attention; see --attention-pairs")
    write_scene(scene, args.out)


def _names(paths: list[str]) -> list[str]:
    """As short as tells them apart, since a page that is shared should not show its folders."""
    for names in ([Path(path).name for path in paths], paths):
        if len(set(names)) == len(names):
            return names
    return [f"{n}: {path}" for n, path in enumerate(paths, 1)]
