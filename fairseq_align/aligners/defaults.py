"""The default weights of the components and of the link classifier."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple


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
