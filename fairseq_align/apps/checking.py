"""The result of checking one translation."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fairseq_align.text.results import Alignment, json_line
from fairseq_align.text.words import Span

OMISSION, ADDITION, MISMATCH, SHIFTED = "omission", "addition", "mismatch", "shifted"
NUMBER, PLACEHOLDER, MARKUP, UNTRANSLATED = "number", "placeholder", "markup", "untranslated"
TOO_LONG, UNREVIEWED = "too_long", "unreviewed"

FLAGGED_BELOW = 0.5  # a pair has a fault exactly if its score is lower than this


class Fault(NamedTuple):
    """One thing that looks wrong in a pair.

    Attributes:
        reason: a sentence for the reviewer.
        factor: what the pair's score is multiplied by.
    """

    flag: str
    reason: str
    factor: float = 0.4


@dataclass(frozen=True)
class Check:
    """What `Model.check` found in one pair.

    Attributes:
        alignment: the pair, its id and its links. Punctuation counts as words of its own.
        score: from 0 to 1, where higher is better. It is under 0.5 if the pair looks wrong.
        flags: what needs a look, such as "omission" or "number". A good pair has none.
        reason: the same in sentences. It is empty if there are no flags.
        state: the unit's state in its file, such as "fuzzy" or "final", or else empty.
        source_unaligned, target_unaligned: the start and end of each run of words that have no
            translation, in characters of ``alignment.source`` and ``alignment.target``.
        omitted, added: the text of those runs, without tags.
        short_source, short_target: each side with its long tags written as marks, such as ``<1>``.
    """

    alignment: Alignment = field(repr=False)
    score: float
    flags: list[str]
    reason: str
    state: str
    source_unaligned: list[Span]
    target_unaligned: list[Span]
    omitted: list[str]
    added: list[str]
    short_source: str
    short_target: str

    def to_json(self, line: int) -> str:
        """Return its line of ``--format jsonl``. `line` is the number of the pair."""
        record: dict[str, object] = {"line": line}
        if self.alignment.id:
            record["id"] = self.alignment.id
        record |= {"score": self.score, "flags": self.flags, "reason": self.reason}
        if self.state:
            record["state"] = self.state
        record["source_unaligned"] = self.source_unaligned
        record["target_unaligned"] = self.target_unaligned
        record |= {"source": self.alignment.source, "target": self.alignment.target}
        return json_line(record)
