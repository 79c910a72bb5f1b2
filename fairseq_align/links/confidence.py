"""The names and levels that turn confidences into links."""

from fairseq_align.errors import UsageError

VOTE = "vote"  # the way to join directions that weighs their probabilities
DEFAULT_THRESHOLD = 0.5  # likelier than not
SURE = 0.8  # under this, a link may be printed as a possible one


def require_vote(is_vote: bool) -> None:
    """For a caller that has been given an encoder."""
    if not is_vote:
        raise UsageError(f"an encoder has a say only when both directions are joined by {VOTE}")
