"""Hiding the words inside placeholders and addresses from a model that would translate them."""

from itertools import count

import regex

from fairseq_align.apps.passages import SourceSentence

_WORD = regex.compile(r"\p{L}{2}")
_STAND_IN = regex.compile(r"\{ ?(\d+) ?\}")


class StandIns:
    """A sentence in which ``{0}`` stands for ``%(count)d``, and so on. Translators copy that form.

    Attributes:
        text: what the translator reads.
    """

    def __init__(self, sentence: SourceSentence) -> None:
        source = sentence.words.text
        taken = set(_STAND_IN.findall(source))
        free = (number for number in map(str, count()) if number not in taken)
        self._originals: dict[str, str] = {}
        self.text, done = "", 0
        for match in sentence.kept:
            if _WORD.search(match.target) and match not in sentence.protected:
                self._originals[number := next(free)] = source[match.start : match.end]
                self.text, done = f"{self.text}{source[done : match.start]}{{{number}}}", match.end
        self.text += source[done:]

    def restored(self, translation: str) -> str:
        """Return a translation of `text`, with the originals in the place of their stand-ins."""
        return _STAND_IN.sub(lambda found: self._originals.get(found[1], found[0]), translation)
