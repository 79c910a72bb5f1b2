"""The options of the commands that run a trained model."""

import logging
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_align.aligners import DEFAULT_ENCODER_MODEL, HUB_PREFIX
from fairseq_align.cli import options, text_options
from fairseq_align.errors import UsageError
from fairseq_align.formats.bilingual import BilingualText, is_bilingual
from fairseq_align.formats.suffixes import language_suffix
from fairseq_align.formats.text_files import TextFiles, guess_languages
from fairseq_align.links.choice import HeadChoice
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import DEFAULT_METHOD
from fairseq_align.storage.options import LoadOptions

if TYPE_CHECKING:
    from fairseq_align.model import Model

logger = logging.getLogger(__name__)

_LARGE_TEXT = 1_000_000  # bytes, which take an encoder a minute or more on a CPU

ANY_MODEL = (
    f"a model folder; {DEFAULT_ENCODER_MODEL} or {HUB_PREFIX}NAME for a pretrained encoder, which "
    "needs no training; or fairseq checkpoints joined by ':'"
)
_NO_CHECK_HELP = "do not check that the text is in the model's two languages, and in their order"
MODEL_WITH_NETWORKS = (
    f"a model folder that has networks, {HUB_PREFIX}NAME for a pretrained translator, or fairseq "
    "checkpoints joined by ':'"
)


def add_model(parser: ArgumentParser, name: str = "model", meaning: str = ANY_MODEL) -> None:
    """Add MODEL as the argument or the option `name`, and the options for loading it."""
    parser.add_argument(name, metavar="MODEL", help=meaning)
    add_loading(parser)
    for side in ("source", "target"):
        parser.add_argument(
            f"--{side}-lang",
            metavar="NAME",
            help=f"the {side} language of a pretrained translator or a multilingual checkpoint "
            "(default: that of the file)",
        )
    group = parser.add_argument_group("if MODEL is fairseq checkpoints")
    group.add_argument(
        "--data", type=Path, metavar="DIR", help="the data folder that they were trained on"
    )
    subwords = group.add_mutually_exclusive_group()
    subwords.add_argument(
        "--sentencepiece-model",
        type=Path,
        metavar="FILE",
        help="their subword model (default: the one in the data folder)",
    )
    subwords.add_argument(
        "--bpe-codes",
        type=Path,
        metavar="FILE",
        help="their subword model, if it is from subword-nmt or fastBPE",
    )


def add_links_or_model(parser: ArgumentParser) -> None:
    """Add the argument LINKS, which is a file of links or a model that makes them."""
    parser.add_argument(
        "links",
        metavar="LINKS",
        help="a file with the links of these pairs, or a model to align them: a model folder, "
        f"{DEFAULT_ENCODER_MODEL} or {HUB_PREFIX}NAME",
    )
    options.add_link_options(parser, "links")
    text_options.add_encoder(parser, "add to the model", can_drop=True)
    add_loading(parser)


def add_loading(parser: ArgumentParser, no_check_help: str = _NO_CHECK_HELP) -> None:
    """Add ``--device`` and ``--no-language-check``."""
    options.add_device(parser)
    parser.add_argument(
        "--no-language-check",
        dest="check_languages",
        action="store_false",
        help=no_check_help,
    )


def add_directions(parser: ArgumentParser, ensemble: bool = False) -> None:
    """Add ``--direction`` and ``--symmetrize``. With `ensemble`, that is one of the methods."""
    parser.add_argument(
        "--direction",
        choices=["forward", "reverse", "both"],
        help="forward finds a source word for each target word, and reverse does the opposite. "
        "Links are always in source-target order (default: all that MODEL has)",
    )
    default = f"the model's own method, or else {DEFAULT_METHOD}"
    options.add_symmetrize(parser, otherwise=default, ensemble=ensemble)


def load_model(
    args: Namespace,
    text: TextFiles | None = None,
    reverse: bool = False,
    encoder: str | bool | None = None,
    network_only: bool = False,
    precision: str = "float32",
    to_translate: bool = False,
) -> "Model":
    """Load MODEL. The arguments are as in `LoadOptions`.

    Args:
        text: the pairs to align. Their names may choose the direction of a multilingual model.
        to_translate: whether `text` may lack its target side.
    """
    from fairseq_align.model import Model  # imports numba

    named = args.source_lang or "", args.target_lang or ""
    is_pretrained = args.model.startswith(HUB_PREFIX)
    if any(named) and not (all(named) or is_pretrained or Path(args.model).is_dir()):
        raise UsageError("--source-lang and --target-lang go together")
    text_languages = text.languages if text and not to_translate else None
    if text and len(text.files) == 2:
        text_languages = guess_languages(text.open())
    elif text and is_pretrained and not all(named):
        text_languages = _languages_of_one_file(text, to_translate)
        text_languages = text_languages[::-1] if reverse and to_translate else text_languages
    chosen = LoadOptions(
        args.device,
        network_only,
        encoder,
        precision,
        HeadChoice.of(args),
        args.check_languages,
        args.data,
        args.sentencepiece_model,
        args.bpe_codes,
        named if any(named) else None,
        text_languages,
        reverse,
    )
    model = Model.load(args.model, chosen)
    return _mentioning_student(model, args) if "encoder" in args and not to_translate else model


def _mentioning_student(model: "Model", args: Namespace) -> "Model":
    """Return `model`. If its encoder is about to read a large text, name the faster way."""
    paths = (getattr(args, name, None) for name in ("source", "target"))
    size = sum(os.path.getsize(path) for path in paths if path and os.path.isfile(path))
    if model.ensemble.student and model.ensemble.encoder and size >= _LARGE_TEXT:
        logger.info(
            "The encoder is slow on this much text. With --no-encoder, its student does the work "
            "many times faster, and makes somewhat more errors"
        )
    return model


def _languages_of_one_file(text: TextFiles, to_translate: bool) -> tuple[str, str]:
    """Return the languages that a file has or is named for. One that it does not tell is empty."""
    path = text.files[0].path
    if not is_bilingual(path, tables=bool(text.languages)):
        return text.languages or (language_suffix(path) if to_translate else "", "")
    try:
        found = text.open(to_translate=to_translate)
    except UsageError:  # it has one language or many, so the model must choose
        return "", ""
    return found.languages if isinstance(found, BilingualText) else ("", "")


def links_or_model(args: Namespace) -> "LinkFile | Model":
    """Open what the argument LINKS names."""
    is_encoder = args.links == DEFAULT_ENCODER_MODEL or args.links.startswith(HUB_PREFIX)
    if Path(args.links).is_dir() or (is_encoder and not Path(args.links).exists()):
        from fairseq_align.model import load  # imports numba

        model = load(
            args.links,
            device=args.device,
            encoder=args.encoder,
            check_languages=args.check_languages,
        )
        return _mentioning_student(model, args)
    if args.encoder:
        raise UsageError(f"--encoder adds to a model, but {args.links} is a file of links")
    return options.link_file(args, args.links, "links")
