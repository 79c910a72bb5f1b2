"""The tokens that a task puts around a sentence. Links never count them."""

from collections.abc import Sequence
from typing import NamedTuple

from fairseq.data import Dictionary


class Frame(NamedTuple):
    """Ids around the source, and around the target as the decoder's input.

    `after_source` begins with the end of the sentence, which serves as NULL. The first of
    `before_target` starts the decoder, and is also the last token that it must predict.
    """

    before_source: tuple[int, ...]
    after_source: tuple[int, ...]
    before_target: tuple[int, ...]
    after_target: tuple[int, ...] = ()

    @classmethod
    def plain(cls, dictionary: Dictionary) -> "Frame":
        """That of the ``translation`` task."""
        return cls((), (dictionary.eos(),), (dictionary.eos(),))

    def source_text(self, length: int) -> slice:
        """Where the text is in a source of `length` tokens."""
        return slice(len(self.before_source), length - len(self.after_source))

    def target_text(self, tokens: Sequence[int]) -> slice:
        """Where it is in a hypothesis, whose search may have left out some of the frame."""
        start, end = 0, len(tokens) - 1
        for mark in self.before_target[1:]:
            start += start < end and tokens[start] == mark
        for mark in reversed(self.after_target):
            end -= start < end and tokens[end - 1] == mark
        return slice(start, end)
