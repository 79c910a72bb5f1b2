"""How much say a new model's networks get in the vote on links."""

import logging
from dataclasses import replace

from fairseq_align.links.link import PairLinks
from fairseq_align.links.score import score
from fairseq_align.pipeline.engine import Engine
from fairseq_align.text.parallel import Corpus
from fairseq_align.voting.vote import Vote

logger = logging.getLogger(__name__)

_SAMPLE_PAIRS = 200
_NO_SAY, _FULL_SAY = 40, 80  # F1 against the statistical model's links


def trust_in_networks(engine: Engine, corpus: Corpus) -> float:
    """From 0 to 1. Networks that had too little time to learn their labels would only blur them."""
    sample = corpus.sample(_SAMPLE_PAIRS)
    if not sample:
        return 1
    networks, others = (
        [PairLinks(frozenset(pair.links)) for pair in replace(engine, vote=vote).align([sample])]
        for vote in (Vote(), replace(engine.vote, trust=0))
    )
    agreement = score(zip(networks, others, strict=True)).f1
    if agreement < (_NO_SAY + _FULL_SAY) / 2:
        logger.warning(
            "the networks have learned little: links will come mostly from the statistical model, "
            "and translations will be poor. They need more time or more text"
        )
    return round(min(max((agreement - _NO_SAY) / (_FULL_SAY - _NO_SAY), 0), 1), 2)
