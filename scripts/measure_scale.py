"""Run commands on some lines and on ten times as many, and print their time and peak memory.

DATA holds full.en.xz and full.fr.xz. MODEL is a model folder for those languages.

Two more measures need no MODEL, and run only if --only names them. `samples` prints the AER of the
HMM after learning from parts of the corpus, for which DATA also holds {dev,test}.{en,fr,gold}.
`large` trains without networks on a made-up corpus of --pairs pairs, and needs Linux.
"""

import os
import shlex
import shutil
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from html import escape
from itertools import compress, cycle, islice
from pathlib import Path
from random import Random

import psutil
from programs import line, measure, save

import fairseq_align
from fairseq_align.files.reading import TextFile

Runs = Iterator[tuple[str, int, str]]  # a name, the number of lines, and the command

MOST_STREAMED, MOST_TRANSLATED = 100_000, 10_000
LETTERS = bytes(ord("a") + byte % 26 for byte in range(256))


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


def samples(args: Namespace) -> None:
    print("| Pairs learned from | dev AER | test AER |\n|---|---|---|")
    for step in (16, 4, 1):
        pairs = islice(zip(full(args, "en"), full(args, "fr"), strict=True), 0, None, step)
        model, cells = fairseq_align.train(pairs, networks=False), []
        for split in ("dev", "test"):
            *text, gold = (args.data / f"{split}.{end}" for end in ("en", "fr", "gold"))
            found = model.align_all(fairseq_align.read_pairs(*text))
            cells.append(f"{fairseq_align.score(found, gold).aer:.1f}")
        print(f"| {len(range(0, args.lines, step)):,} | {' | '.join(cells)} |", flush=True)


def with_new_words(lines: Iterator[str], language: str) -> Iterator[str]:
    """Put two made-up words into each line. Both languages get the same ones, spelled differently.

    Their frequencies follow Zipf's law, so the vocabulary never stops growing.
    """
    random = Random(0)
    for text in lines:
        words = text.split(" ")
        for _ in range(2):
            rank, place = int(random.paretovariate(0.28)), random.random()
            word = blake2b(f"{language}{rank}".encode(), digest_size=7).digest().translate(LETTERS)
            words.insert(int(place * len(words)), word.decode())
        yield " ".join(words)


def large_corpus(args: Namespace) -> Iterator[Path]:
    """Repeat the pairs that have at most --most-words words on each side."""
    pairs = zip(full(args, "en"), full(args, "fr"), strict=True)
    is_short = [all(0 < len(side.split()) <= args.most_words for side in pair) for pair in pairs]
    for end in ("en", "fr"):
        short = list(compress(full(args, end), is_short))
        lines = islice(cycle(short), args.pairs)
        yield save(args.work / f"large.{end}", with_new_words(lines, end))


def in_use(process: psutil.Process) -> tuple[int, int]:
    """Return the bytes of memory and of nameless files that a process and its children hold."""
    memory, files = 0, {}
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error, OSError):  # a process may end, or close a file, meanwhile
            memory += each.memory_full_info().pss
            for found in map(Path.stat, Path(f"/proc/{each.pid}/fd").iterdir()):
                if not found.st_nlink:
                    files[found.st_ino] = found.st_size
    return memory, sum(files.values())


def large(args: Namespace) -> None:
    text, model = list(large_corpus(args)), args.work / "large"
    shutil.rmtree(model, ignore_errors=True)
    model.with_suffix(".links").unlink(missing_ok=True)
    command = line("fairseq-align", "train --no-networks", *text, "--out", model)
    process, memory, disk = psutil.Popen(shlex.split(command)), 0, 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        now = in_use(process)
        memory, disk = max(memory, now[0]), max(disk, now[1])
        time.sleep(1)
    _, status, usage = ended
    if status:
        sys.exit(f"{command} failed")
    memory = max(memory, usage.ru_maxrss * 1024)  # it may have peaked between two readings
    sizes = sum(path.stat().st_size for path in text), memory, disk
    cells = " | ".join(f"{size / 1e6:,.0f}" for size in sizes)
    print(
        "| Pairs | CPU seconds | Text, MB | Memory, MB | Temporary disk, MB |\n" + "|---" * 5 + "|"
    )
    print(f"| {args.pairs:,} | {usage.ru_utime + usage.ru_stime:,.0f} | {cells} |")


if __name__ == "__main__":
    kinds = {kind.__name__: kind for kind in (streaming, prepare)}
    tables = {table.__name__: table for table in (samples, large)}
    parser = ArgumentParser(description=__doc__)
    for argument in ("data", "model", "work"):
        parser.add_argument(argument, type=Path, metavar=argument.upper())
    parser.add_argument("--only", nargs="+", choices=kinds | tables, default=list(kinds))
    parser.add_argument("--pairs", type=int, default=10_000_000)
    parser.add_argument("--most-words", type=int, default=1000, help="in a sentence of `large`")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.lines = sum(1 for _ in full(options, "en"))
    for table in filter(None, map(tables.get, options.only)):
        table(options)
    if chosen := [kind for kind in options.only if kind in kinds]:
        print("| Command | Lines | CPU seconds | MB |\n|---|---|---|---|")
    for kind in chosen:
        for divisor in (10, 1):
            for title, count, run in kinds[kind](options, divisor):
                cost = measure(run, options.work / "last.log")
                cells = f"{count:,} | {cost.cpu_seconds:,.1f} | {cost.megabytes:,.0f}"
                print(f"| `{title}` | {cells} |", flush=True)
