"""Measure glossaries and tag projection on the Hansards, and print the tables.

DATA holds {train,valid,dev,test}.{en,fr} and {dev,test}.gold. MODEL was trained on its train set.
WORK keeps eflomal's links between runs.
"""

import os
import random
import re
import time
from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from programs import run, save, translate
from sacrebleu import BLEU, CHRF

from fairseq_align.apps.spans import partners
from fairseq_align.files.reading import TextFile
from fairseq_align.links.link import flip
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import METHODS
from fairseq_align.text.gold import GoldPair, read_gold
from fairseq_align.text.parallel import ParallelText

EFLOMAL = "--aligner", "eflomal"


def text_of(args: Namespace, split: str, language: str) -> list[str]:
    return list(TextFile(str(args.data / f"{split}.{language}")))


def gold_of(args: Namespace, split: str) -> list[GoldPair]:
    en, fr, gold = (TextFile(str(args.data / f"{split}.{end}")) for end in ("en", "fr", "gold"))
    return read_gold(ParallelText(en, fr), LinkFile(gold), tokenize=False)


def quality(translations: list[str], gold: list[GoldPair]) -> str:
    references = [[pair.target.text for pair in gold]]
    metrics = CHRF(), BLEU(tokenize="none", force=True)
    return " | ".join(f"{m.corpus_score(translations, references).score:.1f}" for m in metrics)


def sure_spans(pair: GoldPair) -> Iterator[tuple[range, range]]:
    """Spans of 1 to 4 words that each have a sure link, and whose partners are contiguous."""
    targets = partners(flip(pair.links.sure))
    for first in range(len(pair.source)):
        for span in (range(first, first + size) for size in range(1, 5)):
            found = {j for i in span for j in targets.get(i, ())}
            if all(i in targets for i in span) and max(found) - min(found) + 1 == len(found):
                yield span, range(min(found), max(found) + 1)


def tagged(words: list[str], span: range) -> str:
    words = [word.replace("&", "&amp;").replace("<", "&lt;") for word in words]
    inside = " ".join(words[span.start : span.stop])
    return " ".join([*words[: span.start], f"<b>{inside}</b>", *words[span.stop :]])


def terms(args: Namespace) -> None:
    """Draw a term from each sentence, of words with five letters or more, into one glossary."""
    gold, draw = gold_of(args, args.split), random.Random(0)
    glossary: dict[str, str] = {}
    for pair in gold:
        candidates = [
            (pair.source.words[s.start : s.stop], pair.target.words[t.start : t.stop])
            for s, t in sure_spans(pair)
            if all(i in s for i, j in pair.links.sure if j in t)
        ]
        if long := [c for c in candidates if all(w.isalpha() and len(w) >= 5 for w in c[0])]:
            source, target = map(" ".join, draw.choice(long))
            glossary.setdefault(source, target)
    wanted = []
    for pair in gold:
        rest, found = f" {pair.source.text} ", []
        for source in sorted(glossary, key=len, reverse=True):
            found += [glossary[source]] * rest.count(f" {source} ")
            rest = rest.replace(f" {source} ", " | ")
        wanted.append(found)

    file = save(args.work / "glossary.tsv", map("\t".join, glossary.items()))
    text = args.data / f"{args.split}.en"
    rows = ("\t".join([p.source.text, *found]) for p, found in zip(gold, wanted, strict=True))
    constrained = save(args.work / "constrained.tsv", rows)
    checkpoint = args.model.split(os.pathsep)[0] if args.data_bin else f"{args.model}/forward.pt"
    folder = args.data_bin or args.model

    def with_constraints() -> list[str]:
        flags = (
            "--user-dir fairseq_align -s en -t fr --constraints --bpe sentencepiece --beam 5 "
            "--buffer-size 1000 --batch-size 32 --max-len-a 3 --max-len-b 20"
        )
        subwords = "--sentencepiece-model", f"{folder}/sentencepiece.bpe.model"
        inputs = "--path", checkpoint, "--input", constrained
        lines = run("fairseq-interactive", folder, *inputs, *subwords, *flags.split())
        return [line.split("\t")[2] for line in lines if line.startswith("D-")]

    print(f"{len(glossary)} terms, used {sum(map(len, wanted))} times\n")
    print("| System | Terms that appear | chrF | BLEU | Seconds |\n|---|---|---|---|---|")
    for name, system in {
        "no glossary": lambda: translate(*args.open, text),
        "`--terms`": lambda: translate(*args.open, text, "--terms", file),
        "fairseq's `--constraints`": with_constraints,
    }.items():
        start = time.monotonic()
        made = system()
        seconds = time.monotonic() - start
        hits = sum(
            min(len(re.findall(rf"(?<!\S){re.escape(term)}(?!\S)", line)), count)
            for line, found in zip(made, wanted, strict=True)
            for term, count in Counter(found).items()
        )
        share = hits / sum(map(len, wanted))
        print(f"| {name} | {share:.1%} | {quality(made, gold)} | {seconds:.0f} |")


def exact_share(args: Namespace, gold: list[GoldPair], links: list[str]) -> float:
    rows = [
        (tagged(pair.source.words, s), pair.target.text, line, tagged(pair.target.words, t))
        for pair, line in zip(gold, links, strict=True)
        for s, t in sure_spans(pair)
    ]
    *inputs, expected = zip(*rows, strict=True)
    files = (save(args.work / f"spans.{n}", column) for n, column in enumerate(inputs))
    made = run("fairseq-align", "project", *files, "--links-base", "0")
    return sum(a == b for a, b in zip(made, expected, strict=True)) / len(rows)


def tags(args: Namespace) -> None:
    """Each aligner's directions are symmetrized in the way that is best on the development set."""
    golds = {split: gold_of(args, split) for split in ("dev", args.split)}
    sizes = [len(text_of(args, split, "en")) for split in ("dev", "test")]
    eflomal = [args.work / f"eflomal.{direction}" for direction in ("forward", "reverse")]
    if not all(path.exists() for path in eflomal):
        texts = (
            save(
                args.work / f"all.{end}",
                (x for s in ("dev", "test", "train") for x in text_of(args, s, end)),
            )
            for end in ("en", "fr")
        )
        outputs = "--forward-out", eflomal[0], "--reverse-out", eflomal[1]
        run("fairseq-align", "label", *texts, *EFLOMAL, *outputs)

    directions: dict[str, dict[str, list[Path]]] = defaultdict(dict)
    for split in golds:
        text = [args.data / f"{split}.{end}" for end in ("en", "fr")]
        rows = slice(0, sizes[0]) if split == "dev" else slice(sizes[0], sum(sizes))
        directions["ours"][split] = [
            save(
                args.work / f"ours.{split}.{d}",
                run("fairseq-align", "align", *args.open, *text, "--direction", d),
            )
            for d in ("forward", "reverse")
        ]
        directions["eflomal"][split] = [
            save(path.with_name(f"{path.name}.{split}"), list(TextFile(str(path)))[rows])
            for path in eflomal
        ]

    def share(system: str, split: str, method: str) -> float:
        links = run("fairseq-align", "symmetrize", *directions[system][split], "--method", method)
        return exact_share(args, golds[split], links)

    gold = golds[args.split]
    print(f"{sum(1 for pair in gold for _ in sure_spans(pair))} spans\n")
    print("| Links | Symmetrized by | Exact spans |\n|---|---|---|")
    for system in directions:
        best = max(METHODS, key=lambda method: share(system, "dev", method))
        for method in dict.fromkeys(["grow-diagonal", best]):
            print(f"| {system} | `{method}` | {share(system, args.split, method):.1%} |")
    text = [args.data / f"{args.split}.{end}" for end in ("en", "fr")]
    together = run("fairseq-align", "align", *args.open, *text, "--symmetrize", "ensemble")
    print(f"| ours | `ensemble` | {exact_share(args, gold, together):.1%} |")

    draw = random.Random(0)
    spans = [(pair, list(sure_spans(pair))) for pair in gold]
    marked = [
        f"<p>{tagged(pair.source.words, draw.choice(s)[0])}<br/></p>" for pair, s in spans if s
    ]
    made = translate(*args.open, save(args.work / "marked", marked), "--markup")
    trees = [ElementTree.fromstring(line) for line in made]  # which fails unless well formed
    whole = sum(
        sorted(element.tag for element in tree.iter()) == ["b", "br", "p"] for tree in trees
    )
    filled = sum(bool("".join(b.itertext())) for tree in trees for b in tree.iter("b"))
    print(f"\nOf {len(made)} translations, {whole} are well formed, and {filled} have words in <b>")


if __name__ == "__main__":
    parts = {"terms": terms, "tags": tags}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("model", metavar="MODEL", help="a folder, or FORWARD.pt:REVERSE.pt")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--data-bin", help="the data folder of those checkpoints")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    options.open = [options.model, *(["--data", options.data_bin] if options.data_bin else [])]
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        parts[part](options)
        print(flush=True)
