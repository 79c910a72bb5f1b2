"""Project xSID's English slots onto its raw Chinese and Japanese, and print their F1.

DATA holds xsid/dev.{en,zh,ja}.conll.
"""

import re
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from programs import save

import fairseq_align

Slot = tuple[int, int, int, str]  # the sentence, the first character, the end, and the label


def sentences(path: Path) -> list[list[list[str]]]:
    blocks = path.read_text(encoding="utf-8").strip().split("\n\n")
    return [[row.split("\t") for row in b.split("\n") if not row.startswith("#")] for b in blocks]


def slots(labelled: list[list[list[str]]], word_column: int) -> set[Slot]:
    """Characters are counted without spaces, so that two tokenizations can be compared."""
    found: list[Slot] = []
    for number, rows in enumerate(labelled):
        end = 0
        for row in rows:
            start, end, label = end, end + len("".join(row[word_column].split())), row[-1]
            if label.startswith("I-") and found and found[-1][::2] == (number, start):
                start = found.pop()[1]
            if label != "O":
                found.append((number, start, end, label[2:]))
    return set(found)


def slot_f1(data: Path, language: str, model: fairseq_align.Model, tokenize: bool | None) -> float:
    gold = data / f"xsid/dev.{language}.conll"
    rows = gold.read_text(encoding="utf-8").split("\n")
    raw = [row.removeprefix("# text = ") for row in rows if row.startswith("# text = ")]
    if language == "ja":  # the data set has segmented it, so make it raw again
        raw = [re.sub(r"(?<![ -~]) | (?![ -~])", "", line) for line in raw]
    english = sentences(data / "xsid/dev.en.conll")[: len(raw)]
    conll = ("".join(f"{row[1]}\t{row[-1]}\n" for row in sentence) for sentence in english)
    with TemporaryDirectory() as name:
        files = save(Path(name, "source.conll"), conll), save(Path(name, "target"), raw)
        out = Path(name, "projected")
        fairseq_align.project_file(fairseq_align.read_pairs(*files), model, out, tokenize=tokenize)
        found, right = slots(sentences(out), 0), slots(sentences(gold), 1)
    return 200 * len(found & right) / (len(found) + len(right))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    args, labse = parser.parse_args(), fairseq_align.load("labse")
    print("| Target | No flag | `--tokenize` | `--no-tokenize` |\n|---|---|---|---|")
    for code in ("zh", "ja"):
        cells = (f"{slot_f1(args.data, code, labse, choice):.1f}" for choice in (None, True, False))
        print(f"| {code} | {' | '.join(cells)} |", flush=True)
