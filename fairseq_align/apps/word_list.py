"""Teaching a word list along with a small corpus."""

import random
from collections.abc import Iterable, Iterator

from fairseq_align.apps.glossary import Glossary, Term, occurrences
from fairseq_align.apps.spans import partners, words_in
from fairseq_align.links.link import Link, flip
from fairseq_align.text.words import Sentence, split_words

LinkedPair = tuple[Sentence, Sentence, set[Link]]

_SENTENCES_A_TERM = 2
_CARRIER_WORDS, _MOST_CARRIERS = range(3, 13), 5000
_FEWEST_LETTERS = 5  # a longer word is likely to mean something, as a term does


class WordList:
    """Corrects the labels of the corpus, and then makes pairs that use each term."""

    def __init__(self, glossary: Glossary, tokenize: bool) -> None:
        self._glossary, self._tokenize = glossary, tokenize
        self._carriers: list[tuple[LinkedPair, list[Link]]] = []

    def guide(self, source: Sentence, target: Sentence, labels: Iterable[Link]) -> set[Link]:
        """Link a term to its translation where each is in the pair once, and the labels missed it.

        A pair without labels stays so: a few links would mark all its other words as unlinked.
        """
        links = set(labels)
        matches = self._glossary.find(source.text) if links else []
        wanted = [match.target for match in matches]
        for match in matches:
            found = occurrences(match.target, target.text)
            if len(found) == wanted.count(match.target) == 1:
                ours, theirs = words_in(source, *match[:2]), words_in(target, *found[0][:2])
                if not any(i in ours and j in theirs for i, j in links):
                    links = {k for k in links if k.source not in ours and k.target not in theirs}
                    links |= {Link(i, j) for i in ours for j in theirs}
        self._remember((source, target, links))
        return links

    def pairs(self) -> Iterator[LinkedPair]:
        """Give each term alone, and in place of a word in short pairs that `guide` has seen."""
        draw, nothing = random.Random(0), Sentence("", [(0, 0)])
        for term in self._glossary.terms:
            yield self._put(term, (nothing, nothing, set()), Link(0, 0))
            for _ in range(_SENTENCES_A_TERM if self._carriers else 0):
                carrier, slots = draw.choice(self._carriers)
                yield self._put(term, carrier, draw.choice(slots))

    def _remember(self, pair: LinkedPair) -> None:
        source, target, links = pair
        if len(source) not in _CARRIER_WORDS or len(self._carriers) == _MOST_CARRIERS:
            return
        sources, targets = partners(links), partners(flip(links))
        slots = [
            Link(i, j)
            for i, j in sorted(links)
            if len(sources[j]) == len(targets[i]) == 1
            and (source.words[i] + target.words[j]).isalpha()
            and max(len(source.words[i]), len(target.words[j])) >= _FEWEST_LETTERS
        ]
        if slots:
            self._carriers.append((pair, slots))

    def _put(self, term: Term, carrier: LinkedPair, slot: Link) -> LinkedPair:
        source, ours = self._replace(carrier[0], slot.source, term[0])
        target, theirs = self._replace(carrier[1], slot.target, term[1])
        links = {
            Link(i + (len(ours) - 1) * (i > slot.source), j + (len(theirs) - 1) * (j > slot.target))
            for i, j in carrier[2] - {slot}
        }
        return source, target, links | {Link(i, j) for i in ours for j in theirs}

    def _replace(self, sentence: Sentence, word: int, text: str) -> tuple[Sentence, range]:
        start, end = sentence.spans[word]
        new = [(start + a, start + b) for a, b in split_words(text, self._tokenize).spans]
        shift = len(text) - (end - start)
        after = [(a + shift, b + shift) for a, b in sentence.spans[word + 1 :]]
        spans = [*sentence.spans[:word], *new, *after]
        whole = sentence.text[:start] + text + sentence.text[end:]
        return Sentence(whole, spans), range(word, word + len(new))
