"""Train on three corpora with the defaults, and print their error rates beside eflomal's.

DATA holds the folders that corpora.py names. WORK keeps the models between runs.
"""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from corpora import CORPORA, Corpus
from programs import run, save

from fairseq_align import Model, load
from fairseq_align.aligners import DEFAULT_ENCODER, NETWORKS
from fairseq_align.files.reading import TextFile
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.score import Score, score
from fairseq_align.links.symmetrize import DEFAULT_METHOD, DIRECTIONS, METHODS
from fairseq_align.text.gold import GoldPair

GOLD_PAIRS = 1000
THRESHOLDS = [step / 20 for step in range(2, 19)]
BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.01)

Rated = list[dict[Link, float]]


def trained(args: Namespace, name: str, corpus: Corpus, *flags: object) -> Path:
    model, start = args.work / name, time.monotonic()
    if not model.exists():
        text = corpus.text(args.data, "train")
        flags = flags or ("--minutes", corpus.minutes)
        run("fairseq-align", "train", *text, "--out", model, *flags)
        print(f"`train` took {(time.monotonic() - start) / 60:.1f} minutes\n")
    return model


def eflomal(args: Namespace, name: str, gold: list[GoldPair]) -> tuple[str, Score]:
    """The program itself, with the scored text appended, symmetrized as is best there."""
    corpus = CORPORA[name]
    files = [args.work / f"{name}.{args.split}.eflomal.{part}" for part in "stfr"]
    if not files[-1].exists():
        sides = zip(
            corpus.text(args.data, "train"), corpus.text(args.data, args.split), strict=True
        )
        for file, parts in zip(files[:2], sides, strict=True):
            save(file, chain.from_iterable(TextFile(str(part)) for part in parts))
        run("eflomal-align", *chain(*zip(("-s", "-t", "-f", "-r"), files, strict=True)))
    forward, reverse = (list(LinkFile(TextFile(str(f)), base=0))[-len(gold) :] for f in files[2:])
    both = list(zip(forward, reverse, gold, strict=True))
    scores = {
        method: score((PairLinks(heuristic(f.all, r.all)), pair.links) for f, r, pair in both)
        for method, heuristic in METHODS.items()
    }
    return min(scores.items(), key=lambda item: item[1].aer)


def rated(model: Model, gold: list[GoldPair], **options: Any) -> Rated:
    pairs = [(pair.source.text, pair.target.text) for pair in gold]
    found = model.align_all(pairs, **(options or {"threshold": THRESHOLDS[0]}))
    return [dict(zip(pair.links, pair.confidences, strict=True)) for pair in found]


def scored(found: Rated, gold: list[GoldPair], threshold: float) -> Score:
    kept = (frozenset(k for k, c in links.items() if c >= threshold) for links in found)
    return score(zip(map(PairLinks, kept), (pair.links for pair in gold), strict=True))


def cell(result: Score) -> str:
    return f"{result.precision:.1f} / {result.recall:.1f} / **{result.aer:.1f}**"


def ensemble_row(name: str, model: Model, dev: list[GoldPair], gold: list[GoldPair]) -> None:
    on_dev, found = rated(model, dev), rated(model, gold)
    best = min(THRESHOLDS, key=lambda threshold: scored(on_dev, dev, threshold).aer)
    usual, tuned = (cell(scored(found, gold, t)) for t in (DEFAULT_THRESHOLD, best))
    print(f"| {name} | {usual} | {best}: {tuned} | {scored(on_dev, dev, 0.9).precision:.1f} |")


def ensembles(model: Path, encoder: str | None) -> Iterator[tuple[str, Model]]:
    whole = load(model, device="cpu")
    yield "`--network-only`", load(model, device="cpu", network_only=True)
    yield "the HMM alone", replace(whole, ensemble=whole.ensemble.without(NETWORKS))
    yield "the default", whole
    if encoder:
        yield "`--encoder`", load(model, device="cpu", encoder=encoder)


def head() -> None:
    print("| Links | Default threshold | The dev set's threshold | Right at 0.9, dev |")
    print("|---|---|---|---|")


def accuracy(name: str, args: Namespace) -> None:
    corpus = CORPORA[name]
    folder = trained(args, name, corpus)
    dev, gold = (corpus.gold(args.data, split) for split in ("dev", args.split))
    method, peer = eflomal(args, name, gold)
    model = load(folder, device="cpu")
    head()
    print(f"| eflomal, by `{method}` | {cell(peer)} | | |")
    for direction in DIRECTIONS:
        alone = scored(rated(model, gold, direction=direction), gold, 0)
        print(f"| the {direction} network | {cell(alone)} | | |")
    hard = scored(rated(model, gold, symmetrize=DEFAULT_METHOD), gold, 0)
    print(f"| the networks, by `{DEFAULT_METHOD}` | {cell(hard)} | | |")
    for row, ensemble in ensembles(folder, args.encoder):
        ensemble_row(row, ensemble, dev, gold)

    print("\n| Confidence | Links | In the dev set's gold |\n|---|---|---|")
    found = rated(model, dev)
    for low, high in pairwise(BANDS):
        above, beyond = scored(found, dev, low), scored(found, dev, high)
        count = above.links - beyond.links
        print(f"| from {low} | {count} | {(above.right - beyond.right) / max(count, 1):.0%} |")


def with_gold(args: Namespace) -> None:
    corpus = CORPORA["greek"]
    given = [
        save(args.work / f"given{path.suffix}", islice(TextFile(str(path)), GOLD_PAIRS))
        for path in (*corpus.text(args.data, "train"), corpus.links(args.data, "train"))
    ]
    model = trained(args, "greek-gold", corpus, "--no-networks", "--train-gold", *given)
    head()
    golds = (corpus.gold(args.data, split) for split in ("dev", args.split))
    ensemble_row("the HMM alone", load(model, device="cpu"), *golds)


if __name__ == "__main__":
    parts: dict[str, Callable[[Namespace], None]] = {n: partial(accuracy, n) for n in CORPORA}
    parts |= {"greek-gold": with_gold}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--encoder", nargs="?", const=DEFAULT_ENCODER, help="add a row for it")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        print(f"## {part}\n")
        parts[part](options)
        print(flush=True)
