"""Compare the AER of gold pairs that are joined into one pair with that of the same pairs apart.

python scripts/measure_long_pairs.py MODEL SRC TGT GOLD
"""

import argparse
from collections.abc import Callable, Sequence
from random import Random

import fairseq_align
from fairseq_align.files.reading import TextFile
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.gold import GoldPair, read_gold
from fairseq_align.text.parallel import ParallelText

Token = tuple[int, int]  # the number of a pair, and an index in one of its sides
Links = set[tuple[Token, Token]]

# Each turns a token into what is aligned. An empty string removes the token.
FORMS: dict[str, Callable[[str], str]] = {
    "as-given": str,
    "lowercased": str.lower,
    "unpunctuated": lambda token: token.lower() * any(map(str.isalnum, token)),
}


def links_of(
    model: fairseq_align.Model,
    gold: Sequence[GoldPair],
    form: Callable[[str], str],
    joined: Sequence[tuple[list[int], list[int]]],
) -> Links:
    """Align pairs whose two sides are made of the sentences with the numbers in `joined`."""
    words = [(pair.source.words, pair.target.words) for pair in gold]

    def tokens(numbers: list[int], side: int) -> list[Token]:
        return [(n, at) for n in numbers for at, word in enumerate(words[n][side]) if form(word)]

    def text(places: list[Token], side: int) -> list[str]:
        return [form(words[n][side][at]) for n, at in places]

    places = [(tokens(source, 0), tokens(target, 1)) for source, target in joined]
    texts = [(text(source, 0), text(target, 1)) for source, target in places]
    found = zip(places, model.align_all(texts), strict=True)
    return {(source[i], target[j]) for (source, target), pair in found for i, j in pair.links}


def aer(found: Links, gold: Sequence[GoldPair], form: Callable[[str], str]) -> float:
    sure, possible = (
        {
            ((n, i), (n, j))
            for n, (source, target, links) in enumerate(gold)
            for i, j in getattr(links, kind)
            if form(source.words[i]) and form(target.words[j])
        }
        for kind in ("sure", "all")
    )
    return 100 - 100 * (len(found & sure) + len(found & possible)) / (len(found) + len(sure))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "source", "target", "gold"):
        parser.add_argument(name)
    parser.add_argument("--pairs", type=int, default=50, help="how many gold pairs to use")
    parser.add_argument("--join", type=int, nargs="+", default=[50], help="how many to join")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--shuffle", action="store_true", help="reorder the target's sentences")
    parser.add_argument("--encoder", action="store_const", const=True, help="add LaBSE to MODEL")
    args = parser.parse_args()
    text = ParallelText(TextFile(args.source), TextFile(args.target))
    gold = read_gold(text, LinkFile(TextFile(args.gold), base=0), tokenize=False)[: args.pairs]
    model, numbers = fairseq_align.load(args.model, encoder=args.encoder), list(range(len(gold)))
    for form in args.forms:
        for size in (1, *args.join):
            runs = [numbers[start : start + size] for start in numbers[::size]]
            orders = [Random(0).sample(run, len(run)) for run in runs] if args.shuffle else runs
            joined = list(zip(runs, orders, strict=True))
            found = links_of(model, gold, FORMS[form], joined)
            crossing = sum(source[0] != target[0] for source, target in found)
            print(
                f"{form}, {size} joined: AER {aer(found, gold, FORMS[form]):.1f}, "
                f"{len(found)} links, {crossing} between different pairs",
                flush=True,
            )


if __name__ == "__main__":
    main()
