"""Turning attention into links, for beam search, given translations and ``from_pretrained``."""
