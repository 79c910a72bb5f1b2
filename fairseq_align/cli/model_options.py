"""Options of the commands that run a trained model."""

import logging
import os
import zipfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from fairseq_align.aligners import encoder_spec
from fairseq_align.cli import options
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.inference.manifest import Manifest
from fairseq_align.links.choice import HeadChoice
from fairseq_align.links.symmetrize import DEFAULT_METHOD
from fairseq_align.text.parallel import ParallelText
from fairseq_align.training.sources import UNNAMED, language_names

if TYPE_CHECKING:
    from fairseq_align.inference.engine import Engine

logger = logging.getLogger(__name__)

ANY_MODEL = (
    "a model folder, or fairseq checkpoints joined by ':'. Those with the direction of the first "
    "are the forward direction, and the others the reverse"
)


def add_model(
    parser: ArgumentParser, name: str = "model", meaning: str = ANY_MODEL, codes: bool = True
) -> None:
    """Add MODEL as the argument or option `name`, with what bare checkpoints need."""
    parser.add_argument(name, metavar="MODEL", help=meaning)
    options.add_device(parser)
    group = parser.add_argument_group("for checkpoints")
    group.add_argument(
        "--data", type=Path, metavar="DIR", help="the data folder that they were trained on"
    )
    for side in ("source", "target"):
        group.add_argument(
            f"--{side}-lang",
            metavar="NAME",
            help=f"the {side} language, for a multilingual one (default: by the files' suffixes)",
        )
    subwords = group.add_mutually_exclusive_group()
    subwords.add_argument(
        "--sentencepiece-model", type=Path, metavar="FILE", help="default: the one in that folder"
    )
    if codes:
        subwords.add_argument(
            "--bpe-codes", metavar="FILE", help="the merges of subword-nmt or fastBPE, in its place"
        )


def add_directions(parser: ArgumentParser, ensemble: bool = False) -> None:
    """Add ``--direction`` and ``--symmetrize``, which may name the `ensemble` or not."""
    parser.add_argument(
        "--direction",
        choices=["forward", "reverse", "both"],
        help="whose links to give, always in source-target order (default: all that MODEL has)",
    )
    usual = f"the folder's{'' if ensemble else ' heuristic'}, or else {DEFAULT_METHOD}"
    options.add_symmetrize(parser, "--symmetrize", "--method", otherwise=usual, ensemble=ensemble)


def model_paths(args: Namespace) -> list[Path]:
    """Give the folder, or the checkpoints, that MODEL names, and check the options for them."""
    paths = [Path(args.model)]
    if not paths[0].exists():
        paths = [Path(part) for part in args.model.split(os.pathsep)]
    for path in paths:
        is_checkpoint = path.is_file() and (path.suffix == ".pt" or zipfile.is_zipfile(path))
        if not (is_checkpoint or path.is_dir()):
            raise InputError(f"{path} is not a model folder or a checkpoint. MODEL comes first")
    if paths[0].is_dir() and (args.data or args.sentencepiece_model or args.bpe_codes or paths[1:]):
        raise UsageError(f"{paths[0]} is a folder, which takes no --data, subwords or companions")
    if bool(args.source_lang) != bool(args.target_lang):
        raise UsageError("--source-lang and --target-lang go together")
    if paths[0].is_dir() and args.source_lang:
        raise UsageError(f"{paths[0]} is a folder, which knows its languages. Drop --source-lang")
    return paths


def folder_languages(path: Path, reverse: bool = False) -> tuple[str, str] | None:
    """Give those of a model folder, if it is one and they have names."""
    languages = Manifest.load(path).languages if path.is_dir() else UNNAMED
    return None if languages == UNNAMED else languages[::-1] if reverse else languages


def open_model(
    args: Namespace,
    paths: list[Path],
    reverse: bool,
    network_only: bool = False,
    text: ParallelText | None = None,
    encoder: str | bool | None = None,
) -> "Engine":
    """Open a folder or checkpoints. `network_only` and `encoder` are as in `fairseq_align.load`.

    `text` is what will be aligned, for the languages that its files are named by.
    """
    from fairseq_align.inference.loading import load_folder, with_encoder  # imports numba

    choice = HeadChoice.of(args)
    if paths[0].is_dir():
        return load_folder(paths[0], args.device, args.tokenize, choice, network_only, encoder)

    from fairseq_align.aligners.nmt.saved_task import RequestedLanguages
    from fairseq_align.inference.opening import load_checkpoints  # imports torch

    codes = TextFile(args.bpe_codes) if args.bpe_codes else None
    direction = "reverse" if reverse else "forward"
    named = (args.source_lang, args.target_lang) if args.source_lang else None
    guessed = language_names(text, None, None) if text else None
    engine = load_checkpoints(
        paths,
        args.data,
        args.sentencepiece_model,
        args.device,
        args.tokenize,
        direction,
        choice,
        codes,
        RequestedLanguages(named, guessed),
    )
    is_backwards = "forward" not in engine.directions(None) and guessed != engine.languages
    if (
        text
        and not named
        and (is_backwards or guessed == engine.languages[::-1] != engine.languages)
    ):
        source, target = engine.languages
        logger.warning(
            f"{paths[0]} is read with {source} as the source and {target} as the target, so its "
            f"links are nonsense unless {text.names[0]} is {source}. --direction reverse takes a "
            "checkpoint that translates from the target language"
        )
    return with_encoder(engine, encoder_spec(encoder), args.device) if encoder else engine
