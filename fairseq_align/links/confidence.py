"""The thresholds that turn confidences into links."""

DEFAULT_THRESHOLD = 0.5  # a link is made if it is more likely than not
SURE = 0.8  # a link with less confidence may be printed as a possible link
