"""Measure a pretrained translator that has learned links, and print the figures.

DATA holds the folders hansards-enfr, multi30k-ende and markup-tags. WORK keeps the models between
runs. Times are CPU seconds, so run it with OMP_NUM_THREADS=1.
"""

import logging
import re
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from programs import line, measure, save
from sacrebleu import BLEU
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import fairseq_align
from fairseq_align.apps.glossary import Glossary, occurrences
from fairseq_align.apps.placeholders import find_placeholders
from fairseq_align.files.reading import TextFile
from fairseq_align.generation.hf_search import HfSearch

TRANSLATOR = "google-t5/t5-small"
FEW_PAIRS = 4000  # for the encoder, which labels slowly, and for the short fine-tunings
WITH_THE_ENCODER = "--encoder -- --max-update 300"
FINE_TUNING = "--fine-tune -- --max-update 40 --warmup-updates 5"
TAG = re.compile(r"<[^<>]+>")
TERM = re.compile(r'<g id="(\d+)">([^<>]+)</g>')


def text_of(path: Path) -> list[str]:
    return list(TextFile(str(path)))


def few_pairs(args: Namespace, corpus: str, target: str) -> list[Path]:
    """Write the first training pairs of a corpus into two files, and return those."""
    texts = {side: text_of(args.data / corpus / f"train.{side}") for side in ("en", target)}
    return [save(args.work / f"{corpus}.{side}", text[:FEW_PAIRS]) for side, text in texts.items()]


def trained(args: Namespace, name: str, *parts: object) -> Path:
    """Return the folder of a model, after training it unless an earlier run has."""
    out = args.work / name
    if not out.exists():
        command = line("fairseq-align", f"train --from hf:{TRANSLATOR} --out", out, *parts)
        cost = measure(command, args.work / f"{name}.log")
        print(f"Training {name}: {cost.cpu_seconds:.0f} s, {cost.megabytes:.0f} MB")
    return out


def on_hansards(args: Namespace) -> Path:
    folder = args.data / "hansards-enfr"
    return trained(args, "hmm-labels", folder / "train.en", folder / "train.fr")


def print_aer(args: Namespace, folder: Path) -> None:
    model, data = fairseq_align.load(folder, network_only=True), args.data / "hansards-enfr"
    for split in args.splits:
        pairs = fairseq_align.read_pairs(data / f"{split}.en", data / f"{split}.fr")
        result = fairseq_align.score(model.align_all(pairs), data / f"{split}.gold")
        print(f"{folder.name}, {split}, the translator alone: {result}")


def hmm_labels(args: Namespace) -> None:
    print_aer(args, on_hansards(args))


def encoder_labels(args: Namespace) -> None:
    files = few_pairs(args, "hansards-enfr", "fr")
    print_aer(args, trained(args, "encoder-labels", *files, WITH_THE_ENCODER))


def translations(args: Namespace) -> None:
    """Compare with `generate`, and time the links."""
    texts = text_of(args.data / "multi30k-ende/val.en")[:100]
    model = fairseq_align.load(on_hansards(args))
    network = model.networks("measuring").pretrained
    assert network
    model.translate(texts[:2])  # which loads compiled code
    search, searching = HfSearch.translations, []

    def timed(self: HfSearch, texts: list[str], beam: int | None) -> list[list[str]]:
        start = time.process_time()
        found = search(self, texts, beam)
        searching.append(time.process_time() - start)
        return found

    setattr(HfSearch, "translations", timed)  # noqa: B010
    start = time.process_time()
    ours = [found.text for found in model.translate(texts)]
    rest = time.process_time() - start - sum(searching)
    print(f"Search: {sum(searching):.1f} s. Links and all else add {rest / sum(searching):.1%}")

    tokenizer = AutoTokenizer.from_pretrained(TRANSLATOR)
    reference = AutoModelForSeq2SeqLM.from_pretrained(TRANSLATOR)
    settings = dict(reference.config.task_specific_params["translation_en_to_fr"])
    prefix, theirs = settings.pop("prefix"), []
    for first in range(0, len(texts), 10):
        prompts = [prefix + text for text in texts[first : first + 10]]
        ids = reference.generate(
            **tokenizer(prompts, padding=True, return_tensors="pt"), **settings
        )
        theirs += tokenizer.batch_decode(ids, skip_special_tokens=True)
    others = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    print(f"{len(texts) - len(others)} of {len(texts)} are those of generate", *others, sep="\n")


def bleu(args: Namespace) -> None:
    """Fine-tune on the same batches with and without the alignment loss. The search is greedy."""
    data = args.data / "multi30k-ende"
    sources, references = (text_of(data / f"test2016.{side}") for side in ("en", "de"))
    for name, flags in (("joint-loss", ""), ("translation-loss", "--alignment-lambda 0")):
        folder = trained(args, name, *few_pairs(args, data.name, "de"), FINE_TUNING, flags)
        network = fairseq_align.load(folder).networks("measuring").pretrained
        assert network
        found = HfSearch(network, reverse=False).translations(sources, beam=1)
        print(name, BLEU().corpus_score(["".join(best) for best in found], [references]))


def markup(args: Namespace) -> None:
    """Translate with no training. Placeholders replace the numbers of up to 100 lines."""
    data = args.data / "markup-tags"
    english, german = (text_of(data / f"dev-glossary.{side}")[:100] for side in ("en", "de"))
    tagged = [text for text in text_of(data / "dev-eurlex.en") if TAG.search(text)]
    numbered = [text for text in tagged if re.search(r" \d+ ", text)][:100]
    codes = "%s", "{name}", "%(count)d", "{0}"
    filled = [
        re.sub(r"(?<= )\d+(?= )", codes[n % len(codes)], text) for n, text in enumerate(numbered)
    ]
    terms: dict[str, str] = {}
    for source, target in zip(english, german, strict=True):
        theirs = dict(TERM.findall(target))
        terms = {term.lower(): theirs[n] for n, term in TERM.findall(source) if n in theirs} | terms

    model = fairseq_align.load(f"hf:{TRANSLATOR}", languages=("en", "de"))
    plain = [*filled, *(text for text in tagged if text not in numbered)][:200]
    found = model.translate(plain, markup=True) + model.translate(english, markup=True, terms=terms)
    save(args.work / "markup.jsonl", (result.to_json() for result in found))
    wanted: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for number, result in enumerate(found):
        source, target = (TAG.sub("", side) for side in (result.source, result.text))
        kinds = {
            "tags": [TAG.findall(side) for side in (result.source, result.text)],
            "placeholders": [[m.target for m in find_placeholders(s)] for s in (source, target)],
        }
        if number >= len(plain):
            expected = [match.target for match in Glossary(terms.items()).find(source)]
            kinds["terms"] = [expected, [t for t in set(expected) for _ in occurrences(t, target)]]
        for kind, (ours, theirs_) in kinds.items():
            wanted[kind] += len(ours)
            right[kind] += sum(ours.count(each) == theirs_.count(each) for each in ours)
            if Counter(ours) != Counter(theirs_):
                print(f"line {number + 1}, {kind}: {Counter(ours)} became {Counter(theirs_)}")
    print(f"{len(found)} lines, {sum(not result.text for result in found)} of them not translated")
    for kind, total in wanted.items():
        print(f"{right[kind]} of {total} {kind} come out as often as they went in")


def main() -> None:
    steps = {f.__name__: f for f in (hmm_labels, encoder_labels, translations, bleu, markup)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps))
    parser.add_argument("--splits", nargs="+", choices=["dev", "test"], default=["dev", "test"])
    args = parser.parse_args()
    logging.root.setLevel(logging.WARNING)  # importing fairseq has lowered it
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.steps:
        steps[name](args)


if __name__ == "__main__":
    main()
