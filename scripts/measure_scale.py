"""Run commands on some lines and on ten times as many, and print their time and peak memory.

DATA holds full.en.xz and full.fr.xz. MODEL is a model folder for those languages.
"""

import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from html import escape
from itertools import islice
from pathlib import Path

from programs import line, measure, save

from fairseq_align.files.reading import TextFile

Runs = Iterator[tuple[str, int, str]]  # a name, the number of lines, and the command

MOST_STREAMED, MOST_TRANSLATED = 100_000, 10_000


def full(args: Namespace, language: str) -> TextFile:
    return TextFile(str(args.data / f"full.{language}.xz"))


def sample(args: Namespace, size: int) -> list[Path]:
    """Lines from all over the corpus."""
    step = args.lines // size
    return [
        save(args.work / f"{size}.{end}", islice(full(args, end), 0, size * step, step))
        for end in ("en", "fr")
    ]


def prepare(args: Namespace, part: int) -> Runs:
    size, folder = args.lines // part, args.work / "data-bin"
    shutil.rmtree(folder, ignore_errors=True)
    yield "prepare", size, line("fairseq-align", "prepare", *sample(args, size), "--out", folder)


def streaming(args: Namespace, part: int) -> Runs:
    size, links = MOST_STREAMED // part, args.work / "links"
    source, target = sample(args, size)
    marked = save(
        args.work / "marked", (f"<b>{escape(text)}</b>" for text in TextFile(str(source)))
    )
    for name, *parts in (
        ("align", args.model, source, target, "--out", links),
        ("score", links, links),
        ("symmetrize", links, links),
        ("convert", links),
        ("project", marked, target, links),
    ):
        yield str(name), size, line("fairseq-align", name, *parts)
    if not (args.model / "forward.pt").exists():  # a model without networks cannot translate
        return
    size = MOST_TRANSLATED // part
    command = line("fairseq-align", "translate --beam 1", args.model, sample(args, size)[0])
    yield "translate --beam 1", size, command


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (streaming, prepare)}
    parser = ArgumentParser(description=__doc__)
    for argument in ("data", "model", "work"):
        parser.add_argument(argument, type=Path, metavar=argument.upper())
    parser.add_argument("--only", nargs="+", choices=kinds, default=list(kinds))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.lines = sum(1 for _ in full(options, "en"))
    print("| Command | Lines | CPU seconds | MB |\n|---|---|---|---|")
    for kind in options.only:
        for divisor in (10, 1):
            for title, count, run in kinds[kind](options, divisor):
                cost = measure(run, options.work / "last.log")
                cells = f"{count:,} | {cost.cpu_seconds:,.1f} | {cost.megabytes:,.0f}"
                print(f"| `{title}` | {cells} |", flush=True)
