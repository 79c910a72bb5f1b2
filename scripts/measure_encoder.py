"""Print the error rates with an encoder, beside those of SimAlign and of awesome-align's method.

DATA holds xl-wa and the folders that corpora.py names. WORK is where fit_encoder.py wrote its
classifiers without Swedish and without Greek, which are used to score those languages. SimAlign
needs `pip install simalign`.
"""

import json
import resource
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from statistics import mean
from typing import get_args

import torch
from corpora import CORPORA, Corpus

from fairseq_align.aligners import DEFAULT_ENCODER, ENCODER, EncoderSpec
from fairseq_align.aligners.encoder.aligner import Encoder
from fairseq_align.aligners.encoder.pretrained import Pretrained
from fairseq_align.aligners.encoder.weights import SHIPPED, Weights
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.files.reading import TextFile
from fairseq_align.links.formats import parse_pharaoh
from fairseq_align.links.link import FunctionWords, Link, PairLinks
from fairseq_align.links.score import score
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.parallel import open_corpus
from fairseq_align.text.words import Pair, split_words, word_pair
from fairseq_align.training.learning import WarmStart, learn
from fairseq_align.training.sources import Sources

Align = Callable[[Sequence[Pair]], Iterable[PairLinks]]
OTHERS = (
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
)


def xl_wa(root: Path) -> dict[str, list[GoldPair]]:
    sets: dict[str, list[GoldPair]] = {}
    for path in sorted(root.glob("xl-wa/dev.en-*.tsv")):
        for source, target, links in (line.split("\t") for line in TextFile(str(path))):
            sure = frozenset(Link(link.source, link.target) for link in parse_pharaoh(links, 0))
            pair = GoldPair(split_words(source), split_words(target), PairLinks(sure))
            sets.setdefault(path.stem[-2:], []).append(pair)
    return sets


def aer(align: Align, gold: list[GoldPair]) -> float:
    found = align([pair[:2] for pair in gold])
    return score(zip(found, (pair.links for pair in gold), strict=True)).aer


def spec(args: Namespace, language: str = "") -> EncoderSpec:
    """Return LaBSE, with weights that have seen no gold links of `language`."""
    weights = args.work / f"without-{language}.npz"
    if args.shipped or language not in ("swedish", "greek"):
        weights = SHIPPED
    return Pretrained(EncoderSpec(DEFAULT_ENCODER, weights=weights)).spec


@cache
def ours(encoder: EncoderSpec) -> Align:
    return Ensemble({}).adding_encoder(encoder, "cpu").align


def simalign(layer: int) -> dict[str, Align]:
    """Return two of SimAlign's methods, which share one pass of the encoder."""
    peer = import_module("simalign").SentenceAligner(DEFAULT_ENCODER, "bpe", 0, "ai", "cpu", layer)
    aligned = cache(lambda source, target: peer.get_word_aligns(list(source), list(target)))

    def method(name: str) -> Align:
        return lambda pairs: (
            PairLinks(frozenset(aligned(tuple(s.words), tuple(t.words))[name])) for s, t in pairs
        )

    return {"SimAlign, Argmax": method("inter"), "SimAlign, Itermax": method("itermax")}


def awesome(layer: int) -> dict[str, Align]:
    """Return the method of Dou and Neubig (2021): a threshold on both directions' softmaxes."""
    pretrained = Pretrained(EncoderSpec(DEFAULT_ENCODER, layer=layer))
    tokenizer, model = pretrained.tokenizer, pretrained.model()

    @cache
    @torch.no_grad()
    def rated(*words: tuple[str, ...]) -> PairLinks:
        given = tokenizer(
            [*map(list, words)], is_split_into_words=True, padding=True, return_tensors="pt"
        )
        owners = [[w for w in given.word_ids(n) if w is not None] for n in (0, 1)]
        states = model(**given).last_hidden_state
        dots = states[0, 1 : len(owners[0]) + 1] @ states[1, 1 : len(owners[1]) + 1].T
        both = dots.softmax(0).minimum(dots.softmax(1))
        cells = sorted((float(both[i, j]), i, j) for i, j in (both > 1e-3).nonzero().tolist())
        return PairLinks(confidences={Link(owners[0][i], owners[1][j]): p for p, i, j in cells})

    def above(threshold: float) -> Align:
        return lambda pairs: (rated(*word_pair(*pair)).above(threshold) for pair in pairs)

    return {f"awesome-align, above {t}": above(t) for t in (0.001, 0.01, 0.1, 0.3)}


def row(name: str, args: Namespace, system: Callable[[str], Align]) -> None:
    languages = {code: aer(system(""), gold) for code, gold in xl_wa(args.data).items()}
    cells = [aer(system(n), corpus.gold(args.data, args.split)) for n, corpus in CORPORA.items()]
    print(f"| {name} | " + " | ".join(f"{cell:.1f}" for cell in (mean(languages.values()), *cells)))
    print(json.dumps({code: round(rate, 1) for code, rate in languages.items()}), flush=True)


def without_corpus(args: Namespace) -> None:
    row("ours", args, lambda language: ours(spec(args, language)))


def function_words(args: Namespace) -> None:
    """Score both styles on gold links that leave out function words, and on some that do not."""
    ensemble = Ensemble({}).adding_encoder(EncoderSpec(DEFAULT_ENCODER), "cpu")
    for name, language in (("czenali", "cs"), ("pud", "ko"), ("kftt", "ja")):
        gold = Corpus(f"{name}-en{language}", ("en", language), 0).gold(args.data, "dev")
        for style in get_args(FunctionWords):
            options = Symmetrization(function_words=style)
            found = ensemble.align([pair[:2] for pair in gold], options)
            result = score(zip(found, (pair.links for pair in gold), strict=True))
            print(f"| {name} | {style} | {result} |", flush=True)


def peers(args: Namespace) -> None:
    for peer in args.peers:
        for name, align in {"simalign": simalign, "awesome": awesome}[peer](args.layer).items():
            row(name, args, lambda _, align=align: align)  # type: ignore[misc]


def other_encoders(args: Namespace) -> None:
    """Score other encoders with the softmax and the classifier, on every third pair of XL-WA."""
    sets = [gold[::3] for gold in xl_wa(args.data).values()]
    for name in OTHERS:
        pretrained, rates = Pretrained(EncoderSpec(name)), []
        for weights in (Weights(), Weights.borrowed(pretrained)):
            align = Ensemble({ENCODER: Encoder(pretrained, weights, "cpu")}).align
            rates.append(f"{mean(aer(align, gold) for gold in sets):.1f}")
        print(f"| {name} | {pretrained.layer} | {' | '.join(rates)} |", flush=True)


def with_corpus(args: Namespace) -> None:
    """Score what `train --no-networks --encoder` learns, without aligning the whole corpus."""
    for name in args.corpora:
        corpus, began = CORPORA[name], time.monotonic()
        pairs = ((source.text, target.text) for source, target in corpus.pairs(args.data, "train"))
        given = corpus.gold(args.data, "train") if args.gold else []
        gold = given[:: len(given) // args.gold][: args.gold] if given else []
        with open_corpus(pairs, name=name) as text:
            known = dict(enumerate(gold))
            sources = Sources(
                text, corpus.languages, gold=known, encoder=spec(args, name), device="cpu"
            )
            ensemble = learn(sources, WarmStart()).ensemble
        seconds = time.monotonic() - began
        rates = (
            f"{s} {aer(ensemble.align, corpus.gold(args.data, s)):.1f}"
            for s in dict.fromkeys(["dev", args.split])
        )
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(
            f"| {name}, {len(gold)} gold, {seconds:.0f} s, {megabytes} MB | {' | '.join(rates)}",
            flush=True,
        )


if __name__ == "__main__":
    every = without_corpus, function_words, peers, other_encoders, with_corpus
    parts = {part.__name__: part for part in every}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--shipped", action="store_true", help="use the weights that we ship")
    both = ["simalign", "awesome"]
    parser.add_argument("--peers", nargs="+", choices=both, default=both)
    parser.add_argument("--layer", type=int, default=6, help="the layer that the peers read")
    parser.add_argument("--gold", type=int, default=0, help="learn from this many Greek pairs")
    options = parser.parse_args()
    for part in options.only:
        parts[part](options)
