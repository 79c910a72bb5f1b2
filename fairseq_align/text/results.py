"""The results of aligning and of translating."""

import json
import re
from dataclasses import dataclass, field, replace

from fairseq_align.links.confidence import SURE
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.tokens import links_between_tokens, token_pair
from fairseq_align.text.words import Sentence, Span

_LEAST_CONFIDENCE = 0.1  # of a doubtful link that is worth keeping
_LEFT_OUT_IF_EMPTY = "id", "attachments", "unapplied"
_JSON = json.JSONEncoder(ensure_ascii=False)
_UNSAFE_IN_A_LINE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True)
class Alignment:
    """A sentence pair and its links. As a string, it is a line of Pharaoh format.

    Attributes:
        source_offsets: each word's start and end in `source`, in characters; likewise the target's.
        links: sorted indices into `source_words` and `target_words`.
        confidences: from 0 to 1, one for each link.
        id: the id of its translation unit, if it comes from a file that has ids.
        attachments: those of `links` that join a function word to a phrase and not to its own
            translation. It is empty unless the model has LaBSE.
    """

    source: str
    target: str
    source_words: list[str]
    target_words: list[str]
    source_offsets: list[Span]
    target_offsets: list[Span]
    links: list[Link]
    confidences: list[float]
    id: str | None = field(default=None, kw_only=True, repr=False)
    attachments: list[Link] = field(default_factory=list, kw_only=True, repr=False)
    # `Sentence.may_be_raw` of each side, for the functions that need tokens.
    _may_be_raw: tuple[bool, bool] = field(
        default=(False, False), kw_only=True, repr=False, compare=False
    )
    # The links under the threshold, as (source, target, confidence). They help to place spans.
    _doubtful: tuple[tuple[int, int, float], ...] = field(
        default=(), kw_only=True, repr=False, compare=False
    )

    def __str__(self) -> str:
        return self.to_pharaoh()

    def to_pharaoh(self, *, possible: bool = False) -> str:
        """Return its line of Pharaoh format. `possible` writes some links as ``1p2``.

        Those are the attachments, and the links with a low confidence.
        """
        if not possible:
            return " ".join(map(str, self.links))
        rated = zip(self.links, self.confidences, strict=True)
        sure = frozenset(link for link, c in rated if c >= SURE).difference(self.attachments)
        return str(PairLinks(sure, frozenset(self.links) - sure))

    def to_json(self) -> str:
        """Return its line of ``--format jsonl``."""
        record = {"id": self.id, **vars(self)}
        del record["_may_be_raw"], record["_doubtful"]
        return json_line({k: v for k, v in record.items() if v or k not in _LEFT_OUT_IF_EMPTY})


@dataclass(frozen=True)
class Translation(Alignment):
    """A translation, aligned to its source. As a string, it is ``translation ||| links``.

    Attributes:
        unapplied: the tagged spans that found no place, or the source if it was not translated.
    """

    unapplied: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The translation: another name for `target`."""
        return self.target

    def to_pharaoh(self, *, possible: bool = False) -> str:
        """Return ``translation ||| links``, or an empty line if there is no translation."""
        return f"{self.target} ||| {super().to_pharaoh(possible=possible)}" if self.target else ""


def json_line(record: dict[str, object]) -> str:
    """Return `record` as one line of JSON that can be written as UTF-8.

    Some readers would break the line at U+2028 and the like, so those are escaped. So are lone
    surrogates, which the JSON that we read may hold.
    """
    text = _JSON.encode(record)
    if text.isprintable():
        return text
    return _UNSAFE_IN_A_LINE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def alignment_of(source: Sentence, target: Sentence, found: PairLinks) -> Alignment:
    """Put a pair and its links together. A link without a confidence has 1."""
    made, confidences = found.all, found.confidences
    links = sorted(made)
    return Alignment(
        source.text,
        target.text,
        source.words,
        target.words,
        source.spans,
        target.spans,
        links,
        [round(confidences.get(link, 1.0) * 1e4) / 1e4 for link in links],  # round(c, 4) is slow
        attachments=sorted(found.attachments),
        _may_be_raw=(source.may_be_raw, target.may_be_raw),
        _doubtful=tuple(
            (*link, confidence)
            for link, confidence in confidences.items()
            if link not in made and confidence >= _LEAST_CONFIDENCE
        ),
    )


def between_tokens(alignment: Alignment, sides: tuple[bool, bool] = (True, True)) -> Alignment:
    """Return an alignment with the punctuation split off the raw words of some `sides`."""
    source_is_raw, target_is_raw = map(min, alignment._may_be_raw, sides)
    source = Sentence(alignment.source, alignment.source_offsets, may_be_raw=source_is_raw)
    target = Sentence(alignment.target, alignment.target_offsets, may_be_raw=target_is_raw)
    if (source.words, target.words) != (alignment.source_words, alignment.target_words):
        return alignment  # a tag stands inside one of its words
    tokens = token_pair((source, target))
    result = alignment_of(*tokens, links_between_tokens(rated_links(alignment), tokens))
    return replace(result, id=alignment.id)


def links_of(alignment: Alignment) -> PairLinks:
    """Return its links and their confidences, without the text."""
    confidences = dict(zip(alignment.links, alignment.confidences, strict=True))
    links, attachments = frozenset(alignment.links), frozenset(alignment.attachments)
    return PairLinks(links, confidences=confidences, attachments=attachments)


def rated_links(alignment: Alignment) -> PairLinks:
    """Like `links_of`, but with the confidences of the links that were nearly made too."""
    links = links_of(alignment)
    doubtful = {Link(i, j): confidence for i, j, confidence in alignment._doubtful}
    return replace(links, confidences={**doubtful, **links.confidences})
