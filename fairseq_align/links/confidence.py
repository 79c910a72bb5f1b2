"""The levels that turn confidences into links."""

DEFAULT_THRESHOLD = 0.5  # likelier than not
SURE = 0.8  # under this, a link may be printed as a possible one
