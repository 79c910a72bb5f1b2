"""Word links without a trained model: for `label`, and for the networks to learn from."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, repeat, starmap
from pathlib import Path

from fairseq_align.errors import UsageError
from fairseq_align.labels import BY_HMM, PROGRAMS, joined, load_encoder
from fairseq_align.links.confidence import DEFAULT_THRESHOLD, VOTE
from fairseq_align.links.link import Link
from fairseq_align.links.symmetrize import DEFAULT_METHOD, Links
from fairseq_align.pipeline.sources import NO_LABELS, OWN_LABELS, Sources
from fairseq_align.text.parallel import Corpus, open_corpus


def label(
    corpus: Corpus,
    labeller: str,
    join: str | None,
    threshold: float | None,
    encoder: str | None,
    device: str | None,
) -> Iterator[tuple[dict[Link, float], tuple[Links, Links]]]:
    """Give each pair's joined links with their confidences, and each direction's own links."""

    def by_rule(both: tuple[Links, Links]) -> dict[Link, float]:
        found = joined(*both, join or DEFAULT_METHOD)
        return {link: share for link, share in found.items() if share >= (threshold or 0)}

    if labeller in PROGRAMS:
        yield from ((by_rule(both), both) for both in PROGRAMS[labeller](corpus))
        return

    from fairseq_align.labels.teacher import Teacher, directions  # imports numba

    teacher = Teacher(corpus, load_encoder(encoder, device))
    if labeller == BY_HMM:
        teacher.learn()
    least = DEFAULT_THRESHOLD if threshold is None else threshold
    for reading, pair in teacher.readings():
        both = directions(reading)
        votes = join in (None, VOTE)
        yield teacher.judge.confidences(reading, pair, least) if votes else by_rule(both), both


def labels_of(
    sources: Sources, folder: Path, parent: Path | None, stack: ExitStack
) -> Iterator[Iterable[Link]]:
    """Do the labeller's work, or check the file of labels, and give each pair's links.

    Args:
        folder: where to save the statistical model, if one is learned.
        parent: a model folder with a statistical model to go on from.
    """
    corpus, labels = sources.train, sources.labels
    if labels == OWN_LABELS:
        raise UsageError(
            f"--labels {OWN_LABELS} needs a trained model. Use `fairseq-align train`, or give the "
            "links of `fairseq-align align` as a file"
        )
    if labels == NO_LABELS:
        return repeat(())
    if not isinstance(labels, str):
        labels = replace(labels, text=corpus)
        if not labels.file.is_stream:
            deque(labels, maxlen=0)
        return (links.all for links in labels)
    if sources.terms:  # a labeller learns from a word list as from more pairs
        both = chain(corpus.texts(), sources.terms.terms)
        corpus = stack.enter_context(open_corpus(both, corpus.tokenize, copy_of=corpus.name))
    if labels in PROGRAMS:
        found = starmap(joined, PROGRAMS[labels](corpus))
        return chain([next(found)], found)

    from fairseq_align.labels.teacher import Teacher  # imports numba

    encoder = load_encoder(sources.encoder, sources.device)
    teacher = Teacher(corpus, encoder, sources.gold.values(), parent)
    teacher.learn(votes=labels == BY_HMM)
    teacher.save(folder)
    return (teacher.judge.confidences(*voted, DEFAULT_THRESHOLD) for voted in teacher.readings())
