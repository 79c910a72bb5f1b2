"""Teach a student under a time limit on three corpora, and print its error rate and its speed.

DATA holds the folders that corpora.py names. WORK keeps the models and their logs between runs.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from corpora import CORPORA
from programs import line, measure

import fairseq_align
from fairseq_align.links.score import score

MINUTES = {"hansards": 15, "swedish": 4, "greek": 4}


def print_accuracy(args: Namespace, name: str) -> None:
    corpus, model, log = CORPORA[name], args.work / name, args.work / f"{name}.log"
    if not model.exists():
        flags = "--no-networks --encoder --minutes", MINUTES[name], "--out", model
        cost = measure(
            line("fairseq-align", "train", *corpus.text(args.data, "train"), *flags), log
        )
        print(f"`train` took {cost.seconds:.0f} s, and {cost.cpu_seconds:.0f} CPU seconds")
    print(*(text for text in log.read_text().splitlines() if " pairs" in text), sep="\n")
    gold = corpus.gold(args.data, args.split)
    student = fairseq_align.load(model, encoder=False).ensemble
    for row, ensemble in (("the HMM", replace(student, student=None)), ("the student", student)):
        found = ensemble.align([pair[:2] for pair in gold])
        print(f"{name}, {row}: {score(zip(found, (pair.links for pair in gold), strict=True))}")


def print_speed(args: Namespace) -> None:
    source, target = CORPORA["hansards"].text(args.data, "train")
    links = "-f", args.work / "forward", "-r", args.work / "reverse"
    commands = {
        "student": line(
            "fairseq-align", "align --no-encoder", args.work / "hansards", source, target
        ),
        "eflomal": line("eflomal-align", "--overwrite -s", source, "-t", target, *links),
    }
    for name, command in commands.items():
        print(name, measure(command, args.work / f"{name}.out"))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument(
        "--only", nargs="+", choices=[*MINUTES, "speed"], default=[*MINUTES, "speed"]
    )
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        if name == "speed":
            print_speed(args)
        else:
            print_accuracy(args, name)


if __name__ == "__main__":
    main()
