"""Options that several commands share."""

import math
import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from fairseq_align.errors import UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import open_parallel
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import DEFAULT_METHOD, ENSEMBLE, METHODS, method_named

Number = TypeVar("Number", int, float)


def positive(kind: type[Number]) -> Callable[[str], Number]:
    """Make an argparse type for finite numbers above 0."""

    def number(text: str) -> Number:
        if not 0 < kind(text) < math.inf:
            raise ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number


def probability(text: str) -> float:
    """An argparse type for numbers from 0 to 1."""
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def encoding(name: str) -> str:
    """An argparse type for the names of text encodings."""
    try:
        "".encode(name)
    except LookupError:
        raise ArgumentTypeError(f"there is no text encoding {name!r}") from None
    return name


def add_encoding(parser: ArgumentParser) -> None:
    """Add ``--encoding``."""
    parser.add_argument(
        "--encoding",
        type=encoding,
        default="utf-8",
        help="the encoding of every input file (default: utf-8)",
    )


def add_languages(parser: ArgumentParser) -> None:
    """Add ``--languages``."""
    parser.add_argument(
        "--languages",
        nargs=2,
        metavar=("SRC", "TGT"),
        help="the two languages to read from a TMX, XLIFF or PO file, or the two columns of a CSV "
        "or TSV (default: the model's languages, or the file's if it has only two)",
    )


def add_out(parser: ArgumentParser) -> None:
    """Add ``--out``, for a command whose results otherwise go to stdout."""
    parser.add_argument("--out", default="-", metavar="FILE", help="write here, not to stdout")


def add_device(parser: ArgumentParser) -> None:
    """Add ``--device``."""
    parser.add_argument(
        "--device", help="where to run, such as cpu or cuda:1 (default: a GPU if there is one)"
    )


def add_symmetrize(
    parser: ArgumentParser, *flags: str, otherwise: str | None = None, ensemble: bool = False
) -> None:
    """Add ``--symmetrize``, or `flags`. It has no default if `otherwise` says what then happens."""

    def method(name: str) -> str:
        try:
            return method_named(name, ensemble)
        except UsageError as error:
            raise ArgumentTypeError(str(error)) from None

    names = list(METHODS)
    if ensemble:
        names.insert(0, f"{ENSEMBLE} (a classifier on the probabilities of all components)")
    parser.add_argument(
        *(flags or ["--symmetrize"]),
        dest="symmetrize",
        type=method,
        default=None if otherwise else DEFAULT_METHOD,
        metavar="METHOD",
        help=f"how to combine the two directions: {', '.join(names)} "
        f"(default: {otherwise or DEFAULT_METHOD})",
    )


def add_link_options(parser: ArgumentParser, name: str) -> None:
    """Add ``--NAME-base`` and ``--flip-NAME``."""
    links = "the gold links" if name == "gold" else f"the {name}"
    if name == "train-gold":
        links = "the links of --train-gold"
    parser.add_argument(
        f"--{name}-base",
        type=int,
        choices=[0, 1],
        help=f"the index of the first word in {links} (default: the usual one for the format)",
    )
    parser.add_argument(
        f"--flip-{name}", action="store_true", help=f"read {links} in target-source order"
    )


def link_file(args: Namespace, path: str, name: str) -> LinkFile:
    """Return the links at `path`, to be read as ``--NAME-base`` and ``--flip-NAME`` say."""
    base, flip = (getattr(args, key.replace("-", "_")) for key in (f"{name}-base", f"flip-{name}"))
    return LinkFile(TextFile(path, args.encoding), base, flip, f"--{name}-base", f"--flip-{name}")


def require_one_stdin(paths: Iterable[str | None]) -> None:
    """Refuse two inputs that are both stdin."""
    if list(paths).count("-") > 1:
        raise UsageError("only one input can be stdin (-)")


def require_apart(outputs: Iterable[str | None]) -> None:
    """Refuse two outputs that go to one place."""
    places = [path if path == "-" else os.path.abspath(path) for path in outputs if path]
    for place in places:
        if places.count(place) > 1:
            raise UsageError(f"two results would both go to {'stdout' if place == '-' else place}")


def add_text_check(parser: ArgumentParser) -> None:
    """Add ``--text`` and ``--tokenize``, for a command that reads links without their text."""
    parser.add_argument(
        "--text",
        nargs="+",
        metavar=("SRC", "TGT"),
        help="the sentence pairs; a link to a word that they lack is then refused",
    )
    parser.add_argument(
        "--tokenize",
        action=BooleanOptionalAction,
        help="whether to split --text into tokens before its words are counted, as in `align`",
    )
    add_languages(parser)


def checked(args: Namespace, links: LinkFile) -> LinkFile:
    """Return `links`, so that reading them checks each against any ``--text``."""
    if args.tokenize and not args.text:
        raise UsageError("--tokenize says how to count the words of --text, so add that")
    if not args.text:
        return links
    files = [TextFile(path, args.encoding) for path in args.text]
    if len(files) > 2 or any(file.is_stream for file in files):
        raise UsageError("--text takes one file or two, and no pipes")
    text = open_parallel(files, args.languages and tuple(args.languages))
    return replace(links, text=replace(text, tokenize=args.tokenize))
