"""Aligning a corpus by training on it, without saving a model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from fairseq_align.aligners import ENCODER, HMM
from fairseq_align.aligners.external import external_links
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.aligning import line_of_links, line_with_possible_links
from fairseq_align.apps.inputs import PairInput
from fairseq_align.errors import UsageError
from fairseq_align.files.progress import progress
from fairseq_align.files.writing import line_writer
from fairseq_align.links.link import FunctionWords, PairLinks
from fairseq_align.links.symmetrize import DEFAULT_METHOD, DIRECTIONS, ENSEMBLE
from fairseq_align.text.results import Alignment, alignment_of
from fairseq_align.text.units import marked
from fairseq_align.text.words import Pair, Sentence
from fairseq_align.training.budget import linking_deadline
from fairseq_align.training.config import DataConfig
from fairseq_align.training.learning import WarmStart, learn
from fairseq_align.training.sources import Sources, open_sources
from fairseq_align.training.teaching import with_student

R = TypeVar("R")


@dataclass(frozen=True)
class LabellingJob:
    """The arguments of `fairseq_align.label`, which describes them.

    Attributes:
        direction_files: for "forward" or "reverse", a file to write that direction's links to.
        all_cores: whether a large corpus may use worker processes.
    """

    data: DataConfig
    symmetrize: str | None = None
    threshold: float | None = None
    direction_files: Mapping[str, str] = field(default_factory=dict)
    function_words: FunctionWords = "attach"
    minutes: float | None = None
    all_cores: bool = False

    def alignments(self) -> Iterator[Alignment]:
        """Yield each pair with its words and its links."""
        text = PairInput(self.data.pairs, markup=self.data.markup)
        if self.data.markup and not text.can_reread:  # the tags are needed again for the results
            text = PairInput(list(self.data.pairs), markup=True)
        found = self._results(alignment_of, text, prints_bare_indices=False)
        units = text.units()
        if units is None:
            return found
        both = zip(found, units, strict=True)
        return (marked(unit, "It gets no links").retagged(alignment) for alignment, unit in both)

    def pharaoh_lines(self, possible: bool) -> Iterator[str]:
        """Yield each pair's links alone, which is faster, as it needs no character offsets."""
        text = PairInput(self.data.pairs, markup=self.data.markup)
        result = line_with_possible_links if possible else line_of_links
        return self._results(result, text, prints_bare_indices=True)

    def _results(
        self,
        result: Callable[[Sentence, Sentence, PairLinks], R],
        text: PairInput,
        prints_bare_indices: bool,
    ) -> Iterator[R]:
        def with_directions(pair: Pair, links: Sequence[PairLinks]) -> tuple[R, list[str]]:
            return result(*pair, links[0]), list(map(str, links[1:]))

        deadline = linking_deadline(self.data, self.minutes)
        choices = [self._symmetrization()]
        choices += [Symmetrization([d], None, 0, self.function_words) for d in self.direction_files]
        with open_sources(self.data, text=text) as sources, ExitStack() as stack:
            if prints_bare_indices or self.direction_files:
                sources.train.splitting.require_readable_indices(text.names)
            writers = [stack.enter_context(line_writer(p)) for p in self.direction_files.values()]
            results = _map_links(with_directions, sources, choices, deadline, self.all_cores)
            for found, by_direction in progress(results, "Labelling", sources.train.size):
                for write, line in zip(writers, by_direction, strict=True):
                    write(line)
                yield found

    def _symmetrization(self) -> Symmetrization:
        is_ours = self.data.labels in (HMM, ENCODER)
        if not is_ours and self.symmetrize == ENSEMBLE:
            raise UsageError(
                f"{self.data.labels} gives no probabilities for an {ENSEMBLE}. Drop --symmetrize"
            )
        has_encoder = self.data.labels == ENCODER or (is_ours and self.data.encoder)
        if self.function_words == "skip" and not has_encoder:  # refuse before any training
            raise UsageError(
                f"--function-words skip needs LaBSE. Pass --aligner {HMM} --encoder, "
                f"or --aligner {ENCODER}"
            )
        default = ENSEMBLE if is_ours else DEFAULT_METHOD
        chosen = Symmetrization.choose(DIRECTIONS, self.symmetrize, self.threshold, default)
        return chosen.with_function_words(self.function_words)


def _map_links(
    function: Callable[[Pair, Sequence[PairLinks]], R],
    sources: Sources,
    choices: Sequence[Symmetrization],
    deadline: float | None,
    all_cores: bool,
) -> Iterator[R]:
    if sources.labels in (HMM, ENCODER):
        learned = learn(sources, WarmStart(), with_hmm=sources.labels == HMM, all_cores=all_cores)
        learned.ensemble.require_kinds(choices[0])
        if deadline:
            learned = with_student(learned, deadline)
        yield from learned.map_links(function, choices, all_cores)
        return
    found = external_links(str(sources.labels), sources.train)
    for links, pair in zip(found, sources.train, strict=True):
        yield function(pair, [choice.heuristic_links(links) for choice in choices])
