"""Make a SQuAD file in another language, from the original and its translated text.

python examples/translate_squad.py MODEL ORIGINAL.json TRANSLATED.json > RESULT.json

TRANSLATED has the same paragraphs and questions as ORIGINAL, in the same order. Its answers are not
read. A question whose answer finds no place in the translation is left out, and named on stderr.
"""

import json
import sys
from pathlib import Path
from typing import Any

import fairseq_align


def add_answers(model: fairseq_align.Model, original: Any, translated: Any) -> None:
    sources, targets = (
        [paragraph for article in squad["data"] for paragraph in article["paragraphs"]]
        for squad in (original, translated)
    )
    pairs = [(s["context"], t["context"]) for s, t in zip(sources, targets, strict=True)]
    alignments = model.align_all(pairs, markup=False, segment_each=True)  # "<b>" is text
    for source, target, alignment in zip(sources, targets, alignments, strict=True):
        kept = []
        for question, translation in zip(source["qas"], target["qas"], strict=True):
            spans = [
                (answer["answer_start"], answer["answer_start"] + len(answer["text"]), None)
                for answer in question["answers"]
            ]
            answers = [
                {"answer_start": start, "text": alignment.target[start:end], "confidence": chance}
                for start, end, _, chance in fairseq_align.project_spans(alignment, spans).spans
            ]
            if answers or not spans:  # SQuAD 2.0 has questions without an answer
                kept.append(translation | {"answers": answers})
            else:
                print(f"Left out question {question['id']}", file=sys.stderr)
        target["qas"] = kept


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    original, translated = (json.loads(Path(name).read_bytes()) for name in sys.argv[2:])
    add_answers(fairseq_align.load(sys.argv[1]), original, translated)
    print(json.dumps(translated))
