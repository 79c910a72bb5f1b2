"""The default weights of the components and of the link classifier."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from fairseq_align.aligners import ENCODER, HMM, NETWORKS


class Defaults(NamedTuple):
    """The numbers that an ensemble needs to combine its components.

    Args:
        weights: each component's share in the mean of the posteriors.
        classifier: a weight for each of the link classifier's `SYMMETRIC` features.
    """

    weights: Mapping[str, float]
    classifier: Sequence[float]


# scripts/fit_ensemble.py writes this file. New models get its numbers.
_FITTED = json.loads(files(__package__).joinpath("fitted.json").read_bytes())

DEFAULT_WEIGHTS = Defaults(_FITTED["weights"], _FITTED["classifier"])
# The networks learn from links that the classifier made. If their output went through the same
# classifier, it would add neighbouring links a second time, so they have a classifier of their own.
NETWORKS_ALONE = Defaults(_FITTED["weights"], _FITTED["classifier for the networks alone"])

# Folders of older formats do not store the numbers below, and need them to keep their links.
# These are for networks without a refiner, as in formats 1 and 2.
FORMAT_2 = Defaults(
    {HMM: 0.39, NETWORKS: 0.21, ENCODER: 0.4},
    (0.87, 0.17, 0.21, -0.09, -0.85, 1.96, -0.25, -1.84, -2.64, -3.0),
)
# These are for a folder of format 3 or 4 that stores no weights, or no classifier.
FORMAT_4 = Defaults(
    {HMM: 0.35, NETWORKS: 0.35, ENCODER: 0.3},
    (0.8, 0.14, 0.21, -0.12, -0.71, 1.74, -0.17, -1.64, -2.56, -3.1),
)
# These are for the networks of a folder of format 3 or 4, when they are used alone.
FORMAT_4_NETWORKS_ALONE = Defaults(
    FORMAT_4.weights, (0.48, 0.21, 0.25, -0.33, -0.58, 1.02, -0.0, -2.01, -1.04, -2.73)
)
