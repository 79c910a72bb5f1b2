"""The special tokens that a task puts around a sentence, its "frame". Links never count them."""

from collections.abc import Sequence
from typing import NamedTuple

from fairseq.data import Dictionary


class Frame(NamedTuple):
    """The ids before and after the source, and before and after the target in the decoder's input.

    `after_source` begins with the end of the sentence, which also stands for NULL (no link). The
    first id of `before_target` starts the decoder, and is also the last token that the decoder must
    predict.
    """

    before_source: tuple[int, ...]
    after_source: tuple[int, ...]
    before_target: tuple[int, ...]
    after_target: tuple[int, ...] = ()

    @classmethod
    def plain(cls, dictionary: Dictionary) -> "Frame":
        """Return the frame of the ``translation`` task, which has only the end of the sentence."""
        return cls((), (dictionary.eos(),), (dictionary.eos(),))

    def source_text(self, length: int) -> slice:
        """Return the positions of the text in a source of `length` tokens, frame included."""
        return slice(len(self.before_source), length - len(self.after_source))

    def target_text(self, tokens: Sequence[int]) -> slice:
        """Return the positions of the text in a hypothesis, which may lack some of its frame."""
        start, end = 0, len(tokens) - 1
        for mark in self.before_target[1:]:
            start += start < end and tokens[start] == mark
        for mark in reversed(self.after_target):
            end -= start < end and tokens[end - 1] == mark
        return slice(start, end)
