"""The options that say what `prepare` and `train` learn from."""

from argparse import Action, ArgumentParser, Namespace
from typing import Any

from fairseq_align.aligners import HMM, labellers
from fairseq_align.cli import options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.formats.bilingual import is_bilingual
from fairseq_align.formats.text_files import TextFiles
from fairseq_align.links.reader import LinkFile
from fairseq_align.training.config import NO_LABELS, OWN_LABELS


class _TextOption(Action):
    """An option with one bilingual file or two plain ones, and then `const` files of links.

    argparse gives such an option every argument up to the next option. Those that it does not
    need are the command's own SRC and TGT.
    """

    def __call__(self, parser: ArgumentParser, args: Namespace, values: Any, *_: object) -> None:
        is_one_file = is_bilingual(values[0]) or len(values) == 1 + self.const
        needed = (1 if is_one_file else 2) + self.const
        if len(values) < needed:
            parser.error(f"{self.option_strings[0]} takes a text, and then a file of its links")
        setattr(args, self.dest, values[:needed])
        args.later_positionals = [*args.later_positionals, *values[needed:]]


def add_data(parser: ArgumentParser, default_vocabulary: str, trains: bool = False) -> None:
    """Add the text, its labels and its subwords. Some apply only to a command that `trains`."""
    text_options.add_pairs(parser, optional=True)
    parser.set_defaults(source=None, later_positionals=[])
    names = labellers()
    if trains:
        names.append(f"{OWN_LABELS} (the links of a first model that only translates)")
    parser.add_argument(
        "--labels",
        default=HMM,
        metavar="ALIGNER|FILE",
        help=f"the links that the networks learn from: {', '.join(names)}, {NO_LABELS}, or a file "
        "of word links (default: %(default)s)",
    )
    options.add_link_options(parser, "labels")
    purpose = "add to the model" if trains else "make the labels also with"
    text_options.add_encoder(parser, purpose, can_drop=trains)
    add_gold(
        parser, "train-gold", "correct (gold) links for some pairs, whose style the model learns"
    )
    options.add_device(parser)
    add_text(parser, "valid", "text for measuring progress (default: a part of the training text)")
    parser.add_argument(
        "--vocab-size",
        type=options.positive(int),
        metavar="N",
        help=f"how many subwords to learn for both languages (default: {default_vocabulary})",
    )
    for side in ("source", "target"):
        parser.add_argument(
            f"--{side}-lang",
            metavar="NAME",
            help=f"the name of the {side} language (default: its file's suffix)",
        )


def add_text(parser: ArgumentParser, name: str, meaning: str) -> None:
    """Add the option ``--NAME SRC [TGT]``."""
    parser.add_argument(
        f"--{name}", action=_TextOption, const=0, nargs="+", metavar=("SRC", "TGT"), help=meaning
    )


def add_gold(parser: ArgumentParser, name: str, meaning: str) -> None:
    """Add the option ``--NAME SRC [TGT] LINKS``, and the options for reading its links."""
    parser.add_argument(
        f"--{name}",
        action=_TextOption,
        const=1,
        nargs="+",
        metavar="FILE",
        help=f"{meaning}. Give SRC TGT LINKS, or one file with both languages and then LINKS",
    )
    options.add_link_options(parser, name)


def text(args: Namespace, name: str) -> TextFiles | None:
    """Return the text of the option ``--NAME``, if it is given."""
    paths = getattr(args, name)
    return text_options.text_files(args, *paths) if paths else None


def gold(args: Namespace, name: str) -> tuple[TextFiles, LinkFile] | None:
    """Return the text and the links of the option ``--NAME``, if it is given."""
    paths = getattr(args, name.replace("-", "_"))
    if not paths:
        return None
    return text_options.text_files(args, *paths[:-1]), options.link_file(args, paths[-1], name)


def data_arguments(args: Namespace, other_paths: list[str] | None) -> dict[str, Any]:
    """Return the keyword arguments that `fairseq_align.train` and `prepare` share.

    Args:
        other_paths: further inputs of the command, since only one input can be stdin.
    """
    more = (path for paths in (args.valid, args.train_gold, other_paths) for path in paths or ())
    paths = [path for path in (args.source, args.target) if path]
    if (paths and args.later_positionals) or len(paths := paths or args.later_positionals) not in (
        1,
        2,
    ):
        raise UsageError("give the training text as SRC TGT, or as one file, before the options")
    options.require_one_stdin([*paths, args.labels, *more])
    is_name = args.labels in (*labellers(), OWN_LABELS, NO_LABELS)
    return {
        "pairs": text_options.text_files(args, *paths),
        "labels": args.labels if is_name else options.link_file(args, args.labels, "labels"),
        "encoder": args.encoder,
        "train_gold": gold(args, "train-gold"),
        "valid": text(args, "valid"),
        "languages": (args.source_lang, args.target_lang),
        "tokenize": args.tokenize,
        "markup": args.markup,
        "device": args.device,
        "vocab_size": args.vocab_size,
    }


def add_encoder_minutes(parser: ArgumentParser) -> None:
    """Add ``--minutes`` to a command in which only an encoder can take long."""
    parser.add_argument(
        "--minutes",
        type=options.positive(float),
        metavar="N",
        help="with --encoder, end within N minutes. The encoder links what that allows, and a fast "
        "student learns from it and links the rest (default: the encoder links every pair)",
    )
