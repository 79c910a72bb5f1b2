"""Fit the adapters and the classifier that we ship for LaBSE, and write labse.npz.

The adapters learn only from the model-labelled pairs beside this file. The classifier also learns
from the gold links in DATA whose terms allow shipping the result (CC BY 4.0): English-Swedish,
Greek-English and Greek-Finnish. Two more classifiers go to WORK, for measure_encoder.py: one is
fitted without Swedish, and one without Greek.
"""

import random
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import product, starmap
from pathlib import Path
from typing import NamedTuple

import torch
from corpora import CORPORA, FINNISH, Corpus

from fairseq_align.aligners import DEFAULT_ENCODER, EncoderSpec
from fairseq_align.aligners.encoder.aligner import Encoder
from fairseq_align.aligners.encoder.classifier import ConvClassifier
from fairseq_align.aligners.encoder.features import OF_A_WORD, Features, features, with_others
from fairseq_align.aligners.encoder.pretrained import Pretrained
from fairseq_align.aligners.encoder.tuning import Example, Learner, Rates, batches, tuned
from fairseq_align.aligners.encoder.weights import SHIPPED, Weights
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import WordPair
from fairseq_align.aligners.hmm.training import Trainer
from fairseq_align.aligners.interface import Floats
from fairseq_align.files.reading import TextFile
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.words import Sentence, from_tokens, split_words, word_pair

MODEL_LABELLED = Path(__file__).with_name("model_labelled")
ADAPTER_EPOCHS, CLASSIFIER_EPOCHS = 2, 5
LOWERCASED = 5  # one pair in this many, since many corpora are lowercased
GREEK_PAIRS = 150  # from the training text of each Greek set
TOLD_WORDS = 0.7  # the share of the word translations that the better HMM is given
CIPHERS = 6  # one pair in this many is repeated with made-up words
WITHOUT_CLASSES = 0.15  # the share of examples that hide the features that fit only LaBSE
# The training data has more links than most annotators make, so the classifier's bias is lowered.
# The development sets chose by how much.
BIAS = -0.5


class Lesson(NamedTuple):
    """An example, and posteriors of HMMs. Each epoch draws one of them, where None means no HMM."""

    example: Example
    others: list[Floats | None]


def model_labelled(path: Path) -> Iterator[GoldPair]:
    """Read pairs whose linked words share a number, as in ``blue|1 cat|2 ||| chat|2 bleu|1``.

    ``the|~2`` is a function word without a counterpart. Its links to group 2 are attachments,
    and come as possible links. Only the files of Chinese, Japanese and Korean have this mark.
    """
    for number, line in enumerate(TextFile(str(path))):
        text = line.lower() if number % LOWERCASED == 0 else line
        sides = [[token.partition("|") for token in side.split()] for side in text.split(" ||| ")]
        ours, theirs = ([set(n.split("+")) - {""} for _, _, n in side] for side in sides)
        translations, attachments = set(), set()
        for (i, a), (j, b) in product(enumerate(ours), enumerate(theirs)):
            if any(not group.startswith("~") for group in a & b):
                translations.add(Link(i, j))
            elif any(f"~{x}" == y or x == f"~{y}" for x in a for y in b):
                attachments.add(Link(i, j))
        source, target = (from_tokens(word for word, _, _ in side) for side in sides)
        links = PairLinks(frozenset(translations), frozenset(attachments))
        yield GoldPair(source, target, links)


def single_words(pair: GoldPair) -> list[tuple[str, str]]:
    """Return the pairs of words that are linked only to each other."""
    links = sorted(pair.links.sure)
    alone = (link for link in links if sum(a == link[0] or b == link[1] for a, b in links) == 1)
    return [(pair.source.words[i], pair.target.words[j]) for i, j in alone]


def spoiled(gold: list[GoldPair]) -> Iterator[GoldPair]:
    """Yield wrong translations, half translations and single words, which have fewer links."""
    draw = random.Random(0)
    for (source, target, links), other in zip(gold[::12], gold[5::12], strict=False):
        marks = {Link(len(source) - 1, len(other.target) - 1)}
        is_alike = source.words[-1] == other.target.words[-1]
        yield GoldPair(source, other.target, PairLinks(frozenset(marks if is_alike else ())))
        kept = (len(target) + 1) // 2
        half = frozenset(link for link in links.sure if link.target < kept)
        yield GoldPair(source, from_tokens(target.words[:kept]), PairLinks(half))
        words = [entry for entry in single_words(GoldPair(source, target, links)) if entry[0][3:]]
        if len(words) > 1:
            (word, right), (_, wrong) = draw.sample(words, 2)
            for partner, found in ((right, [Link(0, 0)]), (wrong, [])):
                yield GoldPair(split_words(word), split_words(partner), PairLinks(frozenset(found)))


def enciphered(side: Sentence, share: float) -> Sentence:
    """Replace a `share` of the words by made-up ones, as if the encoder did not know them."""

    def respelled(word: str) -> str:
        if not word.isalpha() or random.Random(word.lower()).random() > share:
            return word
        draw = random.Random(f"{word.lower()} ")
        return "".join(draw.choice(("aeiou", "bdgklmnprstvz")[n % 2]) for n in range(len(word)))

    return from_tokens(map(respelled, side.words))


def trained_hmm(pairs: Iterable[WordPair]) -> Hmm:
    trainer = Trainer(pairs)
    trainer.train()
    return trainer.model


def lessons(gold: list[GoldPair], hmms: Sequence[Hmm], ciphers: int) -> Iterator[Lesson]:
    """Yield the lessons for `gold`. One pair in `ciphers` is repeated with made-up words."""
    every = [*gold, *spoiled(gold)]
    found = zip(*(hmm.matrices([pair.words for pair in every]) for hmm in hmms), strict=True)
    for n, ((source, target, links), others) in enumerate(zip(every, found, strict=True)):
        yield Lesson(Example.of((source, target), links), [None, *others])
        if ciphers and n % ciphers == 0 and n < len(gold):
            strange = enciphered(target, (0.4, 0.7, 1)[n // ciphers % 3])
            yield Lesson(Example.of((source, strange), links), [others[0]])


def real_lessons(root: Path, corpus: Corpus, gold: list[GoldPair], ciphers: int) -> list[Lesson]:
    """Return lessons whose HMM has not seen the gold pairs. Two draws in three have that HMM."""
    known = {pair.words for pair in gold}
    pairs = starmap(word_pair, corpus.pairs(root, "train"))
    return list(lessons(gold, [trained_hmm(p for p in pairs if p not in known)] * 2, ciphers))


def labelled_lessons(path: Path) -> Iterator[Lesson]:
    """Yield the lessons for a file of model-labelled pairs, which have no corpus to train on.

    Each half of the file gets two HMMs that are trained on the other half. The better one is also
    given some of the words' translations.
    """
    # The published gold links of Japanese and Korean leave the marked attachments out.
    gold = [pair._replace(links=PairLinks(pair.links.sure)) for pair in model_labelled(path)]
    draw = random.Random(0)
    words = sorted({entry for pair in gold for entry in single_words(pair)})
    for half in (0, 1):
        text: list[WordPair] = [pair.words for pair in gold[1 - half :: 2]]
        told = [([a], [b]) for a, b in words if draw.random() < TOLD_WORDS]
        hmms = trained_hmm(text + 3 * told), trained_hmm(text)
        yield from lessons(gold[half::2], hmms, CIPHERS)


def fitted_adapters(pretrained: Pretrained) -> dict[str, torch.Tensor]:
    """Return adapters that were trained together with a classifier, which is then dropped."""
    gold = [pair for path in sorted(MODEL_LABELLED.glob("*.txt")) for pair in model_labelled(path)]
    steps = batches([Example.of(pair[:2], pair.links) for pair in gold], ADAPTER_EPOCHS)
    torch.manual_seed(0)
    start = Weights({}, ConvClassifier(pretrained.config.hidden_size).state_dict())
    return tuned(Encoder(pretrained, start, "cpu"), steps, Rates(4e-4, 1e-2)).adapters


def fitted_classifier(
    kept: list[Lesson], seen: dict[int, Features], dim: int
) -> dict[str, torch.Tensor]:
    """Return a classifier's weights. `seen` maps the ``id`` of each example to its features."""
    torch.manual_seed(0)
    classifier, draw = ConvClassifier(dim), random.Random(0)
    learner, choices = Learner(classifier, [], Rates(0, 1e-2)), {id(e): c for e, c in kept}

    def drawn(example: Example) -> Features:
        pair = with_others(seen[id(example)], draw.choice(choices[id(example)]))
        return without_classes(pair) if draw.random() < WITHOUT_CLASSES else pair

    steps = batches([lesson.example for lesson in kept], CLASSIFIER_EPOCHS)
    for step, batch in enumerate(steps):
        words = sum(len(side) for example in batch for side in example.pair)
        learner.learn(list(map(drawn, batch)), [example.answers for example in batch], words)
        learner.step((step + 0.5) / len(steps))
    weights = classifier.state_dict()
    return weights | {"out.bias": weights["out.bias"] + BIAS}


def without_classes(pair: Features) -> Features:
    """Return the features without the word states, as they are for encoders other than LaBSE."""
    kept = torch.arange(pair.source.shape[1]) < OF_A_WORD
    return pair._replace(source=pair.source * kept, target=pair.target * kept)


def lessons_by_language(root: Path) -> dict[str, list[Lesson]]:
    paths, swedish = sorted(MODEL_LABELLED.glob("*.txt")), CORPORA["swedish"]
    greek = []
    for corpus in (CORPORA["greek"], FINNISH):
        gold = corpus.gold(root, "train")
        greek += real_lessons(root, corpus, gold[:: len(gold) // GREEK_PAIRS], 0)
    return {
        "model-labelled": [lesson for path in paths for lesson in labelled_lessons(path)],
        "swedish": real_lessons(root, swedish, swedish.gold(root, "dev"), CIPHERS // 2),
        "greek": greek,
    }


@torch.no_grad()
def features_of(encoder: Encoder, examples: list[Example]) -> dict[int, Features]:
    seen: dict[int, Features] = {}
    examples = sorted(examples, key=lambda example: len(example.pair[0]))
    for start in range(0, len(examples), 100):
        part = examples[start : start + 100]
        sides = encoder.states([side.words for example in part for side in example.pair])
        seen.update(zip(map(id, part), map(features, sides[::2], sides[1::2]), strict=True))
    return seen


def main(args: Namespace) -> None:
    pretrained, file = Pretrained(EncoderSpec(DEFAULT_ENCODER)), args.work / "adapters.npz"
    dim = pretrained.config.hidden_size
    if not file.exists():
        Weights(fitted_adapters(pretrained)).save(file)
    adapters = Weights.load(file).adapters
    encoder = Encoder(pretrained, Weights(adapters, ConvClassifier(dim).state_dict()), "cpu")
    sets = lessons_by_language(args.data)
    seen = features_of(encoder, [lesson.example for each in sets.values() for lesson in each])
    for left_out in ("", "swedish", "greek"):
        kept = [lesson for name, each in sets.items() if name != left_out for lesson in each]
        weights = Weights(adapters, fitted_classifier(kept, seen, dim)).rounded()
        weights.save(args.work / f"without-{left_out}.npz" if left_out else args.out)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--out", type=Path, default=SHIPPED, help="default: the package's own")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    main(options)
