"""The statistical model: a hidden Markov model for each direction, trained to agree."""
