import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from fairseq_align.apps.inputs import PairInput
from fairseq_align.cli import model_options, options, text_options
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile, is_blank
from fairseq_align.formats.bilingual import is_bilingual
from fairseq_align.links.corrections import corrections_in
from fairseq_align.links.link import PairLinks
from fairseq_align.text.linked import sentences_of, with_links
from fairseq_align.text.results import links_of
from fairseq_align.text.splitting import SAMPLE_LINES, Splitting
from fairseq_align.text.words import LONGEST_TEXT, Pair, is_huge
from fairseq_align.view.output import is_figure, narrowed, write_scene
from fairseq_align.view.scene import Scene

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `view`."""
    parser.add_argument(
        "source",
        metavar="SRC",
        help="source sentences, one per line; or, without TGT, a TMX, XLIFF, PO or CSV file",
    )
    parser.add_argument("target", nargs="?", metavar="TGT", help="their translations")
    parser.add_argument(
        "links",
        nargs="*",
        metavar="LINKS",
        help="files of links to show and compare, and any corrections that the page saved",
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="a page (.html), or a figure of one pair (.png, .svg, .pdf)",
    )
    parser.add_argument(
        "--line",
        type=options.positive(int),
        metavar="N",
        help="show only the pair on this line (default for a figure: 1)",
    )
    options.add_link_options(parser, "links")
    parser.add_argument(
        "--gold", metavar="FILE", help="gold links, for marking links as right, wrong or missed"
    )
    options.add_link_options(parser, "gold")
    parser.add_argument(
        "--scores",
        metavar="FILE",
        help="the output of `check --format jsonl`, whose scores are shown and can be sorted by "
        "(default: without LINKS, the scores of --model)",
    )
    text_options.add_text(parser)
    text_options.add_markup(parser)
    meaning = f"show its attention, and without LINKS also its links: {model_options.ANY_MODEL}"
    model_options.add_model(parser, "--model", meaning)
    parser.add_argument(
        "--attention-pairs",
        type=options.positive(int),
        default=500,
        metavar="N",
        help="show attention for the first N pairs only, to keep the page small (default: 500)",
    )


def run(args: Namespace) -> None:
    """Write the page or the figure."""
    is_table = bool(args.languages or not (args.links or args.model))
    if args.target and is_bilingual(args.source, tables=is_table):
        args.target, args.links = None, [args.target, *args.links]
    options.require_one_stdin([args.source, args.target, args.gold, args.scores, *args.links])
    is_figure(args.out)
    if not (args.links or args.model):
        raise UsageError("there is nothing to show. Give LINKS, or --model")
    files = text_options.text_files(args)
    model = model_options.load_model(args, files) if args.model else None
    text = PairInput(files, model.languages if model else None, args.markup)
    texts = list(text.strings())
    tokenize = args.tokenize
    if tokenize is None and model and model.manifest.tokenize:
        tokenize = True
    splitting = Splitting(tokenize, model.manifest.unspaced) if model else Splitting(tokenize)
    pairs = list(map(splitting.for_text(texts[:SAMPLE_LINES]).split_pair, texts))

    saved = {path: corrections_in(TextFile(path, args.encoding)) for path in args.links}
    systems = _read_systems(args, [path for path in args.links if not saved[path]], pairs)
    verdicts = _read_scores(TextFile(args.scores), len(texts)) if args.scores else []
    shown = pairs
    if model and not systems:
        # The model checks the languages in the files' names, but a pipe cannot be read again.
        given, markup = (files, args.markup) if text.can_reread else (texts, False)
        aligned = list(model.align_all(given, markup=markup, tokenize=tokenize))
        shown, systems = list(map(sentences_of, aligned)), {"model": list(map(links_of, aligned))}
        checks = model.check(texts, markup=False, tokenize=tokenize)
        verdicts = verdicts or [(check.score, check.flags) for check in checks]
    if not systems:  # there are only corrections
        systems = {"no system": [PairLinks()] * len(pairs)}
    gold = options.link_file(args, args.gold, "gold") if args.gold else None
    scene = Scene.of(shown, systems, gold, [content for content in saved.values() if content])
    scene = narrowed(scene, args.out, args.line)
    for pair in scene.pairs if verdicts else ():
        pair.score, pair.flags = verdicts[pair.line - 1]
    if model and model.ensemble.networks:
        first = scene.pairs[: args.attention_pairs]
        found = model.attention([pairs[pair.line - 1] for pair in first])
        for pair, attention in zip(first, found, strict=True):
            pair.attention = attention
        if len(first) < len(scene.pairs):
            logger.info(f"Only the first {len(first)} pairs have attention; see --attention-pairs")
    write_scene(scene, args.out)


def _read_systems(
    args: Namespace, paths: list[str], pairs: list[Pair]
) -> dict[str, list[PairLinks]]:
    """Return the links in each file, by the name that the page gives the file."""
    for line, pair in enumerate(pairs if paths else (), 1):
        if any(is_huge(side.text) for side in pair):
            logger.warning(f"line {line} has no links: a side has over {LONGEST_TEXT:,} characters")
    systems = {}
    for name, path in zip(_names(paths), paths, strict=True):
        file = options.link_file(args, path, "links")
        systems[name] = [links for _, links in with_links(pairs, file, args.source)]
    return systems


def _read_scores(file: TextFile, size: int) -> list[tuple[float, list[str]]]:
    verdicts = []
    for number, line in enumerate(file, 1):
        try:
            if not is_blank(line):
                record = json.loads(line)
                if not 0 <= record["score"] <= 1:
                    raise ValueError
                verdicts.append((record["score"], list(map(str, record["flags"]))))
        except (ValueError, KeyError, TypeError):
            raise file.error(number, "expected a line of `check --format jsonl`") from None
    if len(verdicts) != size:
        raise InputError(f"{file} has {len(verdicts)} scores, but the text has {size} pairs")
    return verdicts


def _names(paths: list[str]) -> list[str]:
    """Return a distinct name for each file. Folders are left out if possible, for privacy."""
    for names in ([Path(path).name for path in paths], paths):
        if len(set(names)) == len(names):
            return names
    return [f"{n}: {path}" for n, path in enumerate(paths, 1)]
