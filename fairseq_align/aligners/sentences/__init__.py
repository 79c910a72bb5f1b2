"""Sentence alignment: finding which sentences of two documents translate each other."""
