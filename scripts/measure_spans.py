"""Measure `project_spans` on XQuAD's answers, xSID's slots and Europarl's entities.

DATA holds xquad/dev.LANGUAGE.json, xsid/dev.LANGUAGE.conll and europarl-ner. A span is right if it
has exactly the characters and the label of a reference span. SimAlign needs `pip install simalign`.
"""

import json
import re
from argparse import ArgumentParser
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import fairseq_align
from fairseq_align.aligners import DEFAULT_ENCODER
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.splitting import Splitting
from fairseq_align.text.tokens import token_pair

LANGUAGES = {"xquad": ["de", "zh", "ar", "th"], "xsid": ["de", "zh", "ja", "ar"], "ner": ["de"]}
SIMALIGN_LAYER = 6  # its best with LaBSE


class Labelled(NamedTuple):
    """A text and its spans. The placement's scores were chosen without the held-out texts."""

    text: str
    spans: list[tuple[int, int, str]]
    is_held_out: bool


def read_squad(path: Path) -> Iterator[Labelled]:
    for number, article in enumerate(json.loads(path.read_bytes())["data"]):
        for paragraph in article["paragraphs"]:
            answers = [(question["answers"][0], question["id"]) for question in paragraph["qas"]]
            spans = [(a["answer_start"], a["answer_start"] + len(a["text"]), n) for a, n in answers]
            yield Labelled(paragraph["context"], spans, number % 2 == 1)


def read_conll(path: Path, word_column: int) -> Iterator[Labelled]:
    """Take the raw text from a sentence's comment, if it has one."""
    for number, block in enumerate(path.read_text(encoding="utf-8").strip().split("\n\n")):
        rows = [row.split("\t") for row in block.split("\n") if row and not row.startswith("# ")]
        comment = re.search("^# text = (.*)", block, re.MULTILINE)
        text = comment[1] if comment else " ".join(row[word_column] for row in rows)
        if ".ja." in path.name:  # the data set has segmented it, so make it raw again
            text = re.sub(r"(?<![ -~]) | (?![ -~])", "", text)
        letters = (n for n, character in enumerate(text) if not character.isspace())
        spans: list[tuple[int, int, str]] = []
        previous = "O"
        for row in rows:
            offsets, label = [next(letters) for _ in "".join(row[word_column].split())], row[-1]
            if label != "O":
                continues = label[0] == "I" and label[2:] == previous[2:]
                spans.append(
                    (spans.pop()[0] if continues else offsets[0], offsets[-1] + 1, label[2:])
                )
            previous = label
        yield Labelled(text, spans, number // 10 % 2 == 1)


def read(data: Path, name: str, language: str) -> list[Labelled]:
    if name == "xquad":
        return list(read_squad(data / f"xquad/dev.{language}.json"))
    if name == "xsid":
        return list(read_conll(data / f"xsid/dev.{language}.conll", 1))
    return list(read_conll(data / f"europarl-ner/{language}-europarl.test.conll02", 0))


class SimAlign:
    """SimAlign with LaBSE, on the tokens that our models read."""

    def __init__(self) -> None:
        aligner = import_module("simalign").SentenceAligner
        self._peer = aligner(DEFAULT_ENCODER, "bpe", 0, "ai", "cpu", SIMALIGN_LAYER)
        del self._peer.embed_loader.emb_model.encoder.layer[SIMALIGN_LAYER:]  # they are not read

    def align(self, pairs: list[tuple[str, str]]) -> dict[str, list[Alignment]]:
        splitting = Splitting().for_text(pairs)
        found: dict[str, list[Alignment]] = {"SimAlign, Argmax": [], "SimAlign, Itermax": []}
        for source, target in map(token_pair, map(splitting.split_pair, pairs)):
            links = self._peer.get_word_aligns(source.words, target.words)
            for results, method in zip(found.values(), ("inter", "itermax"), strict=True):
                made = PairLinks(frozenset(Link(*link) for link in links[method]))
                results.append(alignment_of(source, target, made))
        return found


def print_row(
    title: str, alignments: list[Alignment], examples: list[tuple[Labelled, Labelled]]
) -> None:
    """Print the share of the reference spans that were found, and the F1."""
    counts, confidences = [], []
    for alignment, (source, target) in zip(alignments, examples, strict=True):
        spans = fairseq_align.project_spans(alignment, source.spans).spans
        right = len({span[:3] for span in spans} & set(target.spans))
        counts.append((source.is_held_out, right, len(spans), len(target.spans)))
        confidences += [span.confidence for span in spans]
    cells = []
    for part in (counts, [row for row in counts if row[0]]):
        _, right, found, wanted = map(sum, zip(*part, strict=True))
        cells += [f"{100 * right / wanted:.1f}", f"{200 * right / (found + wanted):.1f}"]
    print(f"| {title} | {' | '.join(cells)} | {mean(confidences):.2f} |", flush=True)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--model", default="labse", help="a model, or simalign")
    parser.add_argument("--only", nargs="+", choices=LANGUAGES, default=list(LANGUAGES))
    parser.add_argument("--languages", nargs="+")
    args = parser.parse_args()
    model = SimAlign() if args.model == "simalign" else fairseq_align.load(args.model)
    print("| Data | Links | Exact | F1 | Held out: exact | F1 | Mean confidence |")
    print("|---" * 7 + "|")
    for name in args.only:
        for language in args.languages or LANGUAGES[name]:
            # xSID has Japanese for only the first half of its sentences.
            both = zip(read(args.data, name, "en"), read(args.data, name, language), strict=False)
            examples = [(source, target) for source, target in both if source.spans or target.spans]
            pairs = [(source.text, target.text) for source, target in examples]
            if isinstance(model, SimAlign):
                systems = model.align(pairs)
            else:
                systems = {args.model: list(model.align_all(pairs, markup=False))}
            for system, alignments in systems.items():
                print_row(f"{name}, en-{language} | {system}", alignments, examples)
