"""Joining the probabilities of several models, in both directions, into links."""
