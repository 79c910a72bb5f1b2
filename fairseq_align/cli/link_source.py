"""The LINKS of the commands that put links to work: a file of them, or a model to make them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from fairseq_align.cli import options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.runtime.streaming import line_batches
from fairseq_align.text.linked import alignments
from fairseq_align.text.results import Alignment
from fairseq_align.text.scripts import LINES_TO_CHECK, warn_if_unspaced_pairs
from fairseq_align.text.words import split_words


def add_links(parser: ArgumentParser) -> None:
    """Add the argument LINKS, and the options for reading it."""
    parser.add_argument(
        "links", metavar="LINKS", help="a file of their links, or a model folder to align them with"
    )
    options.add_link_options(parser, "links")
    text_options.add_encoder(parser, "add to the model", optional=True)
    options.add_device(parser)


def aligned(
    args: Namespace, pairs: Iterable[tuple[str, str]], threshold: float | None = None
) -> Iterator[Alignment]:
    """Give each pair with its links, from the file or from the model.

    `threshold` serves a model whose confidences are probabilities.
    """
    if Path(args.links).is_dir():
        from fairseq_align.inference.loading import load_folder  # imports numba

        engine = load_folder(Path(args.links), args.device, args.tokenize, encoder=args.encoder)
        threshold = threshold if engine.gives_probabilities else None
        return engine.align(line_batches(pairs), threshold=threshold)
    if args.encoder:
        raise UsageError(f"--encoder adds to a model folder, but {args.links} is a file of links")
    if not args.tokenize:
        head = list(islice(pairs := iter(pairs), LINES_TO_CHECK))
        warn_if_unspaced_pairs(head, (args.source, args.target or args.source))
        pairs = chain(head, pairs)
    split = partial(split_words, tokenize=args.tokenize)
    sentences = ((split(source), split(target)) for source, target in pairs)
    return alignments(sentences, options.link_file(args, args.links, "links"), args.source)
