"""Everything that `score` can report about one system's links, as text and as JSON."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from fairseq_align.links.file_score import EmptyLines, score_file
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile, Text
from fairseq_align.links.score import HEADLINE, RATES, Score
from fairseq_align.runtime.version import version

_LENGTH_LIMITS = (10, 20, 30, 40, 60)
_COUNTS = ("sure", "sure_found", "possible", "possible_found")


@dataclass(frozen=True)
class Extras:
    """What to report besides the totals.

    Attributes:
        interval: whether to add a confidence interval of the AER.
        other: the links of another system, to compare with.
        text: the sentences, if results are wanted by the number of source words.
        signed: whether to add a signature.
    """

    interval: bool
    other: LinkFile | None
    text: Text | None
    resamples: int
    seed: int
    signed: bool


def report(
    hypothesis: LinkFile, gold: LinkFile, empty_lines: EmptyLines, extras: Extras
) -> dict[str, Any]:
    """Return the record that ``--json`` prints."""
    resampled = extras.interval or extras.other is not None
    digest = hashlib.sha256()
    pairs: list[tuple[Score, PairLinks]] = []

    def on_pair(score: Score, right: PairLinks) -> None:
        if extras.signed:
            digest.update(f"{right}\n".encode())
        if resampled or extras.text:
            pairs.append((score, right))

    result = score_file(hypothesis, gold, empty_lines, on_pair)
    scores = [score if result.includes(right) else Score() for score, right in pairs]
    record = _record(result.total, RATES + _COUNTS)
    signature = {"gold": digest.hexdigest()[:8], "sentences": result.total.sentences}
    if resampled:
        from fairseq_align.links import significance  # imports numpy

        included = [score for score in scores if score.sentences]
        interval = significance.interval(included, extras.resamples, extras.seed)
        record["aer_interval"] = [round(end, 4) for end in interval]
        signature |= {"resamples": extras.resamples, "seed": extras.seed}
    if extras.other:
        # A stream cannot be read again, so the other system gets the gold links that were kept.
        kept = [right for _, right in pairs] if gold.file.is_stream else None
        pairs = []
        if not result.has_empty_lines:
            empty_lines = empty_lines._replace(unreviewed=True)
        other = score_file(extras.other, gold, empty_lines, lambda *p: pairs.append(p), kept)
        others = [score if other.includes(right) else Score() for score, right in pairs]
        record["comparison"] = _comparison(scores, others, extras)
    if extras.text:
        record["by_length"] = _by_length(scores, extras.text)
    if extras.signed:
        signature["version"] = version()
        record["signature"] = "|".join(f"{key}:{value}" for key, value in signature.items())
    return record


def _comparison(scores: list[Score], others: list[Score], extras: Extras) -> dict[str, Any]:
    from fairseq_align.links import significance  # imports numpy

    # If the gold ends in blank lines, one system may have a line for them and the other not.
    both = zip_longest(scores, others, fillvalue=Score())
    first, second = zip(*((a, b) for a, b in both if a.sentences or b.sentences), strict=True)
    result = significance.compare(first, second, extras.resamples, extras.seed)
    return {
        "other": str(extras.other),
        **_record(sum(others, Score()), RATES),
        "difference": round(result.difference, 4),
        "difference_interval": [round(end, 4) for end in result.interval],
        "p": round(result.p, 6),
    }


def _by_length(scores: list[Score], text: Text) -> list[dict[str, Any]]:
    groups: dict[int, Score] = defaultdict(Score)
    for score, (length, _) in zip(scores, text.lengths(), strict=False):
        groups[bisect_left(_LENGTH_LIMITS, length)] += score
    return [
        {"source_words": _range_name(group), **_record(groups[group], RATES)}
        for group in sorted(groups)
        if groups[group].sentences
    ]


def headline(record: dict[str, Any]) -> str:
    """Return the one line that `score` prints by default."""
    return HEADLINE.format_map(record)


def details(record: dict[str, Any]) -> Iterator[str]:
    """Yield the lines that follow the `headline`."""
    for kind in ("sure", "possible"):
        found, count = record[f"{kind}_found"], record[kind]
        share = f" ({found / count:.1%})" if count else ""
        yield f"{kind} links found: {found} of {count}{share}"
    if "aer_interval" in record:
        yield "95% interval of the AER: {:.1f} to {:.1f}".format(*record["aer_interval"])
    if other := record.get("comparison"):
        yield f"{other['other']}: {headline(other)}"
        low, high = other["difference_interval"]
        yield (
            f"AER minus that of {other['other']}: {other['difference']:+.1f}, "
            f"95% interval {low:+.1f} to {high:+.1f}, p = {other['p']:.3g}"
        )
    for group in record.get("by_length", ()):
        yield f"{group['source_words']:>6} source words: {headline(group)}"
    yield f"signature: {record['signature']}"


def _record(score: Score, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: round(getattr(score, key), 4) for key in keys}


def _range_name(group: int) -> str:
    first = _LENGTH_LIMITS[group - 1] + 1 if group else 0
    return f"{first}-{_LENGTH_LIMITS[group]}" if group < len(_LENGTH_LIMITS) else f"{first}+"
