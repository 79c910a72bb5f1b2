"""A hidden Markov model for each direction, trained to agree."""
