"""Fit the classifier that tells attachments from translations, and write labse_kinds.npz.

It learns only from the model-labelled pairs beside this file. There, the words that share a number
are a group, such as "of the river" and "řeky". Some files mark their attachments. For the others,
model_labelled/function_words.tsv, which a language model wrote too, gives the word classes that
decide which links of a group are attachments.
"""

import random
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import torch
from fit_encoder import MODEL_LABELLED, features_of, model_labelled
from torch.nn.functional import binary_cross_entropy_with_logits

from fairseq_align.aligners import DEFAULT_ENCODER, EncoderSpec
from fairseq_align.aligners.encoder.aligner import Encoder
from fairseq_align.aligners.encoder.classifier import KIND_BLOCKS
from fairseq_align.aligners.encoder.features import Features, batched, padded
from fairseq_align.aligners.encoder.pretrained import Pretrained
from fairseq_align.aligners.encoder.tuning import Example
from fairseq_align.aligners.encoder.weights import SHIPPED, SHIPPED_KINDS, Weights
from fairseq_align.files.reading import TextFile
from fairseq_align.links.link import Link

# The head of a group's side is its word whose class comes first here.
CLASSES = "content", "auxiliary", "adposition", "pronoun", "conjunction", "determiner"
EPOCHS, BATCH_PAIRS, RATE = 6, 16, 1e-2


@cache
def function_words() -> dict[tuple[str, str], set[int]]:
    """Map a language and a word to the word's classes, as indices into `CLASSES`."""
    classes = defaultdict(set)
    for line in TextFile(str(MODEL_LABELLED / "function_words.tsv")):
        language, name, words = line.split("\t")
        for word in words.split():
            classes[language, word].add(CLASSES.index(name))
    return dict(classes)


def translations(line: str, languages: list[str]) -> Iterator[Link]:
    """Yield the links that join two words of one class, or the heads of a group's two sides."""
    groups: dict[str, list[dict[int, set[int]]]] = defaultdict(lambda: [{}, {}])
    for side, (text, language) in enumerate(zip(line.split(" ||| "), languages, strict=True)):
        for index, token in enumerate(text.split()):
            word, _, numbers = token.partition("|")
            for number in filter(None, numbers.split("+")):
                groups[number][side][index] = function_words().get((language, word.lower()), {0})
    for sources, targets in groups.values():
        heads = [min(map(min, side.values()), default=0) for side in (sources, targets)]
        for (i, ours), (j, theirs) in product(sources.items(), targets.items()):
            if ours & theirs or (heads[0] in ours and heads[1] in theirs):
                yield Link(i, j)


def kinds(path: Path) -> Iterator[torch.Tensor]:
    """Yield ``(source, target)`` for each pair: 1 for a translation, -1 for an attachment, or 0."""
    gold = list(model_labelled(path))
    is_marked = any(pair.links.possible for pair in gold)
    for line, (source, target, links) in zip(TextFile(str(path)), gold, strict=True):
        matrix = torch.zeros(len(source), len(target))
        for link in links.all:
            matrix[link] = -1
        for link in links.sure if is_marked else translations(line, path.stem.split("-")):
            matrix[link] = 1
        yield matrix


def fitted(start: Weights, pairs: list[tuple[Features, torch.Tensor]]) -> dict[str, torch.Tensor]:
    """Teach the kinds to a shortened copy of the link classifier, and return its weights."""
    torch.manual_seed(0)
    classifier = start.new_classifier(start.classifier["classes.weight"].shape[1])
    assert classifier
    del classifier.blocks[KIND_BLOCKS:]
    pairs = sorted(pairs, key=lambda pair: pair[1].numel())
    batches = [pairs[at : at + BATCH_PAIRS] for at in range(0, len(pairs), BATCH_PAIRS)]
    draw = random.Random(0)
    steps = [batch for _ in range(EPOCHS) for batch in draw.sample(batches, len(batches))]
    optimizer = torch.optim.AdamW(classifier.train().parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, len(steps), pct_start=0.1)
    for step, batch in enumerate(steps):
        seen, answers = batched([pair for pair, _ in batch]), padded([kind for _, kind in batch])
        if step % 2:
            seen, answers = seen.transposed(), answers.mT
        is_link = answers != 0
        logits = classifier.one_way(seen)[is_link]
        binary_cross_entropy_with_logits(logits, answers[is_link].relu()).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    return classifier.state_dict()


def main(out: Path) -> None:
    shipped, paths = Weights.load(SHIPPED), sorted(MODEL_LABELLED.glob("*.txt"))
    encoder = Encoder(Pretrained(EncoderSpec(DEFAULT_ENCODER)), shipped, "cpu")
    examples = [Example.of(pair[:2], pair.links) for path in paths for pair in model_labelled(path)]
    seen, answers = features_of(encoder, examples), (kind for path in paths for kind in kinds(path))
    pairs = [(seen[id(example)], kind) for example, kind in zip(examples, answers, strict=True)]
    Weights(kinds=fitted(shipped, pairs)).save(out)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=SHIPPED_KINDS, help="default: the package's own"
    )
    main(parser.parse_args().out)
