"""Telling a text's function words, such as "the" and "of", from words that can make up a term."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property

import regex
import stopwordsiso

from fairseq_align.apps import inflection
from fairseq_align.text.directives import GUESSED
from fairseq_align.text.words import Span

# A word may follow an access key's marker, as in "_File", or an article, as in French "l'archive".
_WORD = regex.compile(
    r"""["'\p{Pi}(]* [_&]? (?:\p{L}{1,2}['’](?=\p{L}{2})(?!ll\b|re\b|ve\b))?
    (?P<word> \p{L} [\p{L}\p{M}]* (?:[-'’]\p{L}[\p{L}\p{M}]*)* ) ["'\p{Pf}).,;:!?…]*""",
    regex.VERBOSE,
)
# Options, variables, paths and access keys, which a tokenizer may have cut into several words.
_CODE = regex.compile(r"(?<![\w-])(?:--?|[$%~\\/])[A-Za-z][\w./=-]*|\([_&]\w\)", regex.ASCII)
_CLAUSE_ENDS = regex.compile(r"""[\s"'\p{Pf}]*+(?:$|[\p{Terminal_Punctuation}()（）…])""")
_CLAUSE_BEGINS = regex.compile(r"""(?r)(?:^|[\p{Terminal_Punctuation}()（）…])[\s"'\p{Pi}]*""")
_COMMONEST = 20  # words, which in any language are mostly function words
_RARELY, _USUAL_FOR_A_NOUN = 0.03, 0.2  # the share of a word's uses at the edge of a clause
_SHORTEST_STEM = 4  # in letters
# English messages often end with a participle, as in "file is missing", which is seldom a term.
_ENGLISH_PARTICIPLE = regex.compile(r".*[aeiouy].*(?:[^e]ed|ing)")
_LEAST_LISTED_SHARE = 0.1  # of a text's words, for a list of stop words to be in its language


def plain_words(text: str, words: Sequence[str], offsets: Sequence[Span]) -> list[str]:
    """Return each word without the marks around it. A number, a mark or a placeholder is empty."""
    codes = (*GUESSED.find(text), *_CODE.finditer(text))
    in_code = {n for code in codes for n in range(*code.span())}
    plain = []
    for word, (start, _) in zip(words, offsets, strict=True):
        found = None if start in in_code else _WORD.fullmatch(word)
        plain.append(unicodedata.normalize("NFC", found["word"]) if found else "")
    return plain


class WordUsage:
    """Counts how the words of one side are used. Call its other methods after the last `add`."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._first: Counter[str] = Counter()  # the uses at the beginning of a clause
        self._last: Counter[str] = Counter()

    def add(self, text: str, words: Sequence[str], offsets: Sequence[Span]) -> None:
        """Count the `plain_words` of one sentence."""
        for word, (start, end) in zip(map(str.casefold, words), offsets, strict=True):
            if word:
                self.counts[word] += 1
                self._first[word] += _CLAUSE_BEGINS.match(text, 0, start) is not None
                self._last[word] += _CLAUSE_ENDS.match(text, end) is not None

    def is_listed(self, word: str) -> bool:
        """Return whether this is a stop word of the language. Some, such as "page", are nouns."""
        return word.replace("’", "'") in _stop_words(self._language)

    def is_function_word(self, word: str) -> bool:
        """Return whether this is a stop word that the text does not use as a noun."""
        return self.is_listed(word) and not (self.has_plural(word) and self.noun_score([word]) == 1)

    def has_plural(self, word: str) -> bool:
        """Return whether the text also has this word with one more letter, as many nouns have."""
        return len(word) >= _SHORTEST_STEM and word in self._stems

    def are_forms(self, first: Sequence[str], second: Sequence[str]) -> bool:
        """Return whether two phrases differ only in inflection, spaces and hyphens."""
        return inflection.are_forms(first, second, self._language)

    def is_plural(self, phrase: Sequence[str], *, of: Sequence[str]) -> bool:
        """Return whether a phrase is the plural of another. Only English plurals are known."""
        return self._language == "en" and inflection.is_english_plural(phrase, of)

    def noun_score(self, phrase: Sequence[str]) -> float:
        """Return from 0 to 1 how much a phrase behaves like a noun.

        An English clause often ends with a noun, and hardly ever with an article, a preposition or
        an adjective. In Japanese, whose particles follow the noun, that holds for its beginning.
        """
        word = phrase[-1] if self._edge is self._last else phrase[0]
        score = min(self._edge[word] / (self.counts[word] + 1) / _USUAL_FOR_A_NOUN, 1)
        is_participle = self._language == "en" and _ENGLISH_PARTICIPLE.fullmatch(word)
        return score / 3 if is_participle and not self.has_plural(word) else score

    @cached_property
    def _stems(self) -> set[str]:
        return {word[:-1] for word in self.counts}

    @cached_property
    def _edge(self) -> Counter[str]:
        """The counts for the edge of a clause that more of the commonest words avoid."""
        commonest = self.counts.most_common(_COMMONEST)
        first, last = (
            sum(edge[word] < _RARELY * count for word, count in commonest)
            for edge in (self._first, self._last)
        )
        return self._first if first > 2 * last else self._last

    @cached_property
    def _language(self) -> str:
        """The language whose stop words the text uses most. A file need not name its languages."""
        uses = {
            language: sum(self.counts[word] for word in _stop_words(language))
            for language in sorted(stopwordsiso.langs())
        }
        best = max(uses, key=uses.__getitem__)
        return best if uses[best] >= _LEAST_LISTED_SHARE * self.counts.total() else ""


@cache
def _stop_words(language: str) -> set[str]:
    return {word.casefold() for word in stopwordsiso.stopwords(language)}
