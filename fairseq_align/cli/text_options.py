"""Options of the commands that read sentences."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from fairseq_align.aligners import DEFAULT_ENCODER, ENCODER, HMM, EncoderSpec, encoder_spec
from fairseq_align.apps.glossary import Glossary, read_glossary
from fairseq_align.cli import options
from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import BilingualText, open_parallel
from fairseq_align.formats.interface import Languages
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.units import Untagged, tagged_lines


def add_pairs(parser: ArgumentParser, optional: bool = False) -> None:
    """Add SRC and TGT. If they are `optional`, the default is stdin."""
    parser.add_argument(
        "source",
        nargs="?" if optional else None,
        default="-",
        metavar="SRC",
        help="source sentences, one a line; without TGT, a TMX, XLIFF, PO or CSV file, or "
        "`source ||| target` or tab-separated lines; - is stdin",
    )
    parser.add_argument("target", nargs="?", metavar="TGT", help="their translations")
    add_text(parser)


def add_text(parser: ArgumentParser) -> None:
    """Add ``--languages``, ``--encoding`` and ``--tokenize``."""
    options.add_languages(parser)
    options.add_encoding(parser)
    parser.add_argument(
        "--tokenize",
        action="store_true",
        help="split off punctuation and segment unspaced scripts; indices then count those tokens",
    )


def parallel_text(
    args: Namespace,
    paths: Iterable[str | None] | None = None,
    likely: Languages | None = None,
    to_translate: bool = False,
) -> ParallelText:
    """Give the text at `paths`, by default SRC and TGT. The rest is as in `open_parallel`."""
    paths = list(paths or (args.source, args.target))
    options.require_one_stdin(paths)
    files = [TextFile(path, args.encoding) for path in (paths[0] or "", *filter(None, paths[1:]))]
    named = args.languages and tuple(args.languages)
    return open_parallel(files, named, likely, getattr(args, "markup", False), to_translate)


def untagged(
    text: ParallelText, markup: bool, first: int = 0, end: int | None = None
) -> Untagged | None:
    """Give the pairs from `first` to `end` without their tags and ids, if they may have any."""
    if isinstance(text, BilingualText):
        return Untagged(islice(text.units(), first, end))
    return Untagged(islice(tagged_lines(text, text.names), first, end)) if markup else None


def add_encoder(parser: ArgumentParser, purpose: str = "", optional: bool = False) -> None:
    """Add ``--encoder``, and if a model's own is `optional`, ``--no-encoder``."""
    group = parser.add_mutually_exclusive_group()
    if purpose:
        group.add_argument(
            "--encoder",
            nargs="?",
            const=True,
            type=_encoder_name,
            metavar="NAME",
            help=f"{purpose} a pretrained multilingual encoder: a folder, or a hub name to "
            f"download (without NAME: the model's own, or else {DEFAULT_ENCODER})",
        )
    if optional:
        group.add_argument(
            "--no-encoder",
            dest="encoder",
            action="store_const",
            const=False,
            help="leave out the encoder that MODEL has",
        )


def _encoder_name(name: str) -> str:
    if Path(name).is_file():
        raise ArgumentTypeError(f"{name} is a file. To use the default, put --encoder last")
    return name


def encoder_for(
    aligner: object, name: str | bool | None, own: EncoderSpec | None = None
) -> EncoderSpec | None:
    """Give the encoder that goes with `aligner`: the one named, or else a model's `own`."""
    if aligner not in (HMM, ENCODER):
        if name:
            raise UsageError(f"--encoder goes only with the aligner {HMM} or {ENCODER}")
        return None
    if name is False and aligner == ENCODER:
        raise UsageError(f"--no-encoder leaves --labels {ENCODER} with nothing to label")
    if name or aligner == ENCODER:
        return encoder_spec(name or True, own)
    return own


def add_skip_markup(parser: ArgumentParser) -> None:
    """Add ``--markup``, for a command that reads both sides."""
    parser.add_argument(
        "--markup", action="store_true", help="skip inline HTML and XLIFF tags on both sides"
    )


def add_terms(parser: ArgumentParser, purpose: str) -> None:
    """Add ``--terms`` and its encoding."""
    parser.add_argument("--terms", metavar="FILE", help=f"{purpose}; TSV, CSV or TBX")
    parser.add_argument(
        "--terms-encoding",
        type=options.encoding,
        metavar="NAME",
        help="of --terms (default: --encoding)",
    )


def glossary(args: Namespace, languages: tuple[str, str]) -> Glossary | None:
    """Read ``--terms``, if it is given. `languages` find its columns."""
    file = TextFile(args.terms, args.terms_encoding or args.encoding, "--terms-encoding")
    return read_glossary(file, languages) if args.terms else None
