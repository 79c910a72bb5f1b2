"""Options that several commands share."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.links.confidence import VOTE
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import DEFAULT_METHOD, METHODS
from fairseq_align.text.parallel import ParallelText

Number = TypeVar("Number", int, float)


def positive(kind: type[Number]) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not 0 < kind(text) < math.inf:
            raise ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number


def probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"there is no text encoding {name!r}") from None
    return name


def add_encoding(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", type=encoding, default="utf-8", help="of every input file (default: utf-8)"
    )


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", default="-", metavar="FILE", help="write here, not to stdout")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")


def add_join(
    parser: ArgumentParser, flag: str, otherwise: str | None = None, votes: bool = False
) -> None:
    """With `otherwise`, which says what then happens, the option has no default."""
    methods = [VOTE] * votes + list(METHODS)
    parser.add_argument(
        flag,
        choices=methods,
        default=None if otherwise else DEFAULT_METHOD,
        metavar="METHOD",
        help=f"how to join the two directions: {', '.join(methods)} "
        f"(default: {otherwise or DEFAULT_METHOD})",
    )


def add_link_options(parser: ArgumentParser, name: str) -> None:
    """Add ``--NAME-base`` and ``--flip-NAME``."""
    links = f"--{name}'s links" if name == "train-gold" else f"the {name}"
    parser.add_argument(
        f"--{name}-base",
        type=int,
        choices=[0, 1],
        help=f"the index of the first word in {links} (default: as its format has it)",
    )
    parser.add_argument(
        f"--flip-{name}", action="store_true", help=f"read {links} in target-source order"
    )


def link_file(args: Namespace, path: str, name: str) -> LinkFile:
    base, flip = (getattr(args, key.replace("-", "_")) for key in (f"{name}-base", f"flip-{name}"))
    return LinkFile(TextFile(path, args.encoding), base, flip, f"--{name}-base", f"--flip-{name}")


def require_one_stdin(paths: Iterable[str | None]) -> None:
    if list(paths).count("-") > 1:
        raise UsageError("only one input can be stdin (-)")


def require_apart(outputs: Iterable[str | None]) -> None:
    places = [path if path == "-" else os.path.abspath(path) for path in outputs if path]
    for place in places:
        if places.count(place) > 1:
            raise UsageError(f"two results would both go to {'stdout' if place == '-' else place}")


def add_text_check(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--text", nargs="+", metavar=("SRC", "TGT"), help="refuse links outside this parallel text"
    )
    parser.add_argument(
        "--tokenize",
        action="store_true",
        help="the links count the tokens of --text, not its words",
    )


def checked(args: Namespace, links: LinkFile) -> LinkFile:
    if args.tokenize and not args.text:
        raise UsageError("--tokenize says how to count the words of --text, so add that")
    if not args.text:
        return links
    files = [TextFile(path, args.encoding) for path in args.text]
    if len(files) > 2 or any(file.is_stream for file in files):
        raise UsageError("--text takes one file or two, and no pipes")
    return replace(links, text=ParallelText(*files, tokenize=args.tokenize))
