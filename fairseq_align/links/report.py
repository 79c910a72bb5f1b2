"""All that `score` can say about one system's links, as text and as JSON."""

import hashlib
import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap, zip_longest
from typing import Any

from fairseq_align.errors import InputError
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile, Text, paired_links
from fairseq_align.links.score import HEADLINE, RATES, Score, score_pair
from fairseq_align.runtime.version import version

logger = logging.getLogger(__name__)

_LENGTH_LIMITS = (10, 20, 30, 40, 60)
_COUNTS = ("sure", "sure_found", "possible", "possible_found")


@dataclass(frozen=True)
class Extras:
    """What to work out beyond the totals. Results by length count the source words of `text`.

    With `reviewed_only`, a pair without gold links is left out.
    """

    interval: bool
    other: LinkFile | None
    text: Text | None
    resamples: int
    seed: int
    signed: bool
    reviewed_only: bool = False


def report(hypothesis: LinkFile, gold: LinkFile, extras: Extras) -> dict[str, Any]:
    """Give the record that ``--json`` prints."""
    resampled = extras.interval or extras.other is not None

    def scored(found: PairLinks, right: PairLinks) -> Score:
        return Score() if extras.reviewed_only and right.is_empty() else score_pair(found, right)

    lengths = iter(extras.text.lengths() if extras.text else ())
    total, sentences, golds, digest = Score(), [], [], hashlib.sha256()
    by_length: dict[int, Score] = defaultdict(Score)
    unreviewed = 0
    for found, right in paired_links(hypothesis, gold):
        one = scored(found, right)
        unreviewed += right.is_empty() and one.links > 0
        total += one
        if extras.signed:
            digest.update(f"{right}\n".encode())
        if extras.text:
            by_length[bisect_left(_LENGTH_LIMITS, next(lengths)[0])] += one
        if resampled:
            sentences.append(one)
        if extras.other and gold.file.is_stream:  # which cannot be read again
            golds.append(right)
    if not total.sure:
        raise InputError(f"{gold} has no sure links to score against")
    if unreviewed:
        logger.warning(
            f"{gold} has no links for {unreviewed:,} of the pairs, so all that were found there "
            "count as wrong. If nobody has reviewed those pairs, pass --reviewed-only"
        )

    record = _record(total, RATES + _COUNTS)
    signature: dict[str, object] = {"gold": digest.hexdigest()[:8], "sentences": total.sentences}
    if resampled:
        from fairseq_align.links import significance  # imports numpy

        draws = extras.resamples, extras.seed
        counted = [one for one in sentences if one.sentences]
        signature |= {"resamples": extras.resamples, "seed": extras.seed}
        record["aer_interval"] = [round(end, 4) for end in significance.interval(counted, *draws)]
        if extras.other:
            # Only one of the systems may reach the gold's blank last lines.
            again = paired_links(extras.other, gold, golds)
            both = zip_longest(sentences, starmap(scored, again), fillvalue=Score())
            ours, others = zip(
                *(two for two in both if any(one.sentences for one in two)), strict=True
            )
            result = significance.compare(ours, others, *draws)
            record["comparison"] = {
                "other": str(extras.other),
                **_record(sum(others, Score()), RATES),
                "difference": round(result.difference, 4),
                "difference_interval": [round(end, 4) for end in result.interval],
                "p": round(result.p, 6),
            }
    if extras.text:
        record["by_length"] = [
            {"source_words": _range_name(group), **_record(by_length[group], RATES)}
            for group in sorted(by_length)
            if by_length[group].sentences
        ]
    if extras.signed:
        signature["version"] = version()
        record["signature"] = "|".join(f"{key}:{value}" for key, value in signature.items())
    return record


def headline(record: dict[str, Any]) -> str:
    """Give the one line that plain `score` prints."""
    return HEADLINE.format_map(record)


def details(record: dict[str, Any]) -> Iterator[str]:
    """Give the lines that follow the `headline`."""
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
            f"AER less that of {other['other']}: {other['difference']:+.1f}, "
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
