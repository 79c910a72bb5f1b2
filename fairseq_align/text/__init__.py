"""Parallel text, words, subwords and offsets."""
