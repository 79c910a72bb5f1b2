from argparse import ArgumentParser, Namespace

from fairseq_align.aligners import HMM, labellers
from fairseq_align.cli import data_options, options, result_options, text_options
from fairseq_align.files.writing import write_lines
from fairseq_align.links.symmetrize import DEFAULT_METHOD, DIRECTIONS, ENSEMBLE
from fairseq_align.training.config import DataConfig


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `label`."""
    text_options.add_pairs(parser)
    parser.add_argument(
        "--aligner",
        choices=labellers(),
        default=HMM,
        help="the aligner that makes the links (default: %(default)s)",
    )
    otherwise = f"{ENSEMBLE}, or {DEFAULT_METHOD} for an external aligner"
    options.add_symmetrize(parser, otherwise=otherwise, ensemble=True)
    text_options.add_encoder(parser, "add")
    data_options.add_encoder_minutes(parser)
    options.add_device(parser)
    result_options.add_results(parser)
    result_options.add_function_words(parser, "attach")
    for direction in DIRECTIONS:
        parser.add_argument(
            f"--{direction}-out",
            metavar="FILE",
            help=f"also write the {direction} links alone, in source-target order",
        )


def run(args: Namespace) -> None:
    """Learn from the corpus, and write its links."""
    from fairseq_align.training.labelling import LabellingJob  # imports numba

    paths = {name: path for name in DIRECTIONS if (path := getattr(args, f"{name}_out"))}
    options.require_apart([args.out, *paths.values()])
    output = result_options.Output.of(args)
    data = DataConfig(
        text_options.text_files(args),
        tokenize=args.tokenize,
        markup=args.markup,
        labels=args.aligner,
        encoder=args.encoder,
        device=args.device,
    )
    job = LabellingJob(
        data,
        args.symmetrize,
        args.threshold,
        paths,
        args.function_words,
        args.minutes,
        all_cores=True,
    )
    if output.has_bare_indices:
        write_lines(job.pharaoh_lines(args.possible), args.out)
    else:
        output.write(job.alignments())
