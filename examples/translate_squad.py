"""Make a SQuAD file in another language, from the original and its translated text.

python examples/translate_squad.py MODEL ORIGINAL.json TRANSLATED.json > RESULT.json

TRANSLATED has the paragraphs of ORIGINAL, in any order. The ids of their questions pair them. Its
answers are not read. A question whose answer finds no place is left out, and named on stderr.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import fairseq_align


def paragraphs(squad: Any) -> list[Any]:
    return [each for article in squad["data"] for each in article["paragraphs"] if each["qas"]]


def ids(paragraph: Any) -> tuple[str, ...]:
    return tuple(sorted(str(question["id"]) for question in paragraph["qas"]))


def originals_of(targets: list[Any], original: Any) -> list[Any]:
    """Return for each translated paragraph the original that has the same questions."""
    counts = Counter(name for paragraph in paragraphs(original) for name in ids(paragraph))
    for name, count in counts.items():
        if count > 1:
            sys.exit(f"Question {name}: the original has this id {count} times")
    by_ids = {ids(paragraph): paragraph for paragraph in paragraphs(original)}
    for names in sorted(by_ids.keys() ^ set(map(ids, targets))):
        sys.exit(f"Only one of the files has a paragraph with the questions {', '.join(names)}")
    return [by_ids[ids(target)] for target in targets]


def spans_of(question: Any, key: str, context: str) -> list[tuple[int, int, None]]:
    spans = []
    for answer in question.get(key, []):
        start, text = answer["answer_start"], answer["text"]
        if start < 0 or not context.startswith(text, start):
            sys.exit(f"Question {question['id']}: {text!r} is not at its answer_start, {start}")
        spans.append((start, start + len(text), None))
    return spans


def add_answers(model: fairseq_align.Model, original: Any, translated: Any) -> None:
    targets = paragraphs(translated)
    sources = originals_of(targets, original)
    spans = {
        (str(question["id"]), key): spans_of(question, key, source["context"])
        for source in sources
        for question in source["qas"]
        for key in ("answers", "plausible_answers")
    }
    pairs = [(s["context"], t["context"]) for s, t in zip(sources, targets, strict=True)]
    alignments = model.align_all(pairs, markup=False, segment_each=True)  # "<b>" is text
    for target, alignment in zip(targets, alignments, strict=True):
        kept = []
        for question in target["qas"]:
            name = str(question["id"])
            question["answers"] = placed(alignment, spans[name, "answers"])
            if "plausible_answers" in question:
                question["plausible_answers"] = placed(alignment, spans[name, "plausible_answers"])
            if question["answers"] or not spans[name, "answers"]:  # SQuAD 2.0 may have no answer
                kept.append(question)
            else:
                print(f"Left out question {name}", file=sys.stderr)
        target["qas"] = kept


def placed(alignment: fairseq_align.Alignment, spans: list[tuple[int, int, None]]) -> list[Any]:
    return [
        {"answer_start": start, "text": alignment.target[start:end], "confidence": confidence}
        for start, end, _, confidence in fairseq_align.project_spans(alignment, spans).spans
    ]


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    original, translated = (json.loads(Path(name).read_bytes()) for name in sys.argv[2:])
    add_answers(fairseq_align.load(sys.argv[1]), original, translated)
    print(json.dumps(translated))
