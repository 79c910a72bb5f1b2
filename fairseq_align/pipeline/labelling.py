"""Word links without a trained model: for `label`, and for the networks to learn from."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice, repeat, starmap
from pathlib import Path

from fairseq_align.errors import UsageError
from fairseq_align.labels import BY_HMM, PROGRAMS, joined, load_encoder
from fairseq_align.links.confidence import DEFAULT_THRESHOLD, VOTE
from fairseq_align.links.link import Link
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import DEFAULT_METHOD, Links
from fairseq_align.pipeline.sources import NO_LABELS, OWN_LABELS, Sources
from fairseq_align.text.parallel import Corpus, open_corpus

Labels = Iterator[Iterable[Link]]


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
) -> tuple[Labels, Labels]:
    """Do the labeller's work, or check the files of labels.

    Args:
        folder: where to save the statistical model, if one is learned.
        parent: a model folder with a statistical model to go on from.

    Returns:
        The links of each training pair, and those of each validation pair, to be read in turn.
    """
    corpus, labels = sources.train, sources.labels
    if labels == OWN_LABELS:
        raise UsageError(
            f"--labels {OWN_LABELS} needs a trained model. Use `fairseq-align train`, or give the "
            "links of `fairseq-align align` as a file"
        )
    given = _checked(sources.valid_labels, sources.valid) if sources.valid_labels else None
    if labels == NO_LABELS:
        return repeat(()), given or repeat(())
    if not isinstance(labels, str):
        return _checked(labels, corpus), given or repeat(())
    # A labeller learns from a word list as from more pairs. A program labels no others.
    terms = sources.terms.terms if sources.terms else []
    valid = list(sources.valid.texts()) if sources.valid and not given else []
    if more := [*valid, *terms] if labels in PROGRAMS else terms:
        both = chain(corpus.texts(), more)
        corpus = stack.enter_context(open_corpus(both, corpus.tokenize, copy_of=corpus.name))
    if labels in PROGRAMS:
        found = starmap(joined, PROGRAMS[labels](corpus))
        return chain([next(found)], islice(found, sources.train.size - 1)), given or found

    from fairseq_align.labels.teacher import Teacher  # imports numba

    encoder = load_encoder(sources.encoder, sources.device)
    teacher = Teacher(corpus, encoder, sources.gold.values(), parent)
    teacher.learn(votes=labels == BY_HMM)
    teacher.save(folder)
    learned, new = (
        (teacher.judge.confidences(*voted, DEFAULT_THRESHOLD) for voted in readings)
        for readings in (teacher.readings(), teacher.read(sources.valid or ()))
    )
    return learned, given or new


def _checked(file: LinkFile, text: Corpus | None) -> Labels:
    file = replace(file, text=text)
    if not file.file.is_stream:
        deque(file, maxlen=0)
    return (links.all for links in file)
