"""The default weights of the components and of the link classifier."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from fairseq_align.aligners import COMPONENTS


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
_EQUAL_WEIGHTS = dict.fromkeys(COMPONENTS, 1.0)

DEFAULT_WEIGHTS = Defaults(_EQUAL_WEIGHTS, _FITTED["classifier"])
# The networks learn from links that the classifier made. If their output went through the same
# classifier, it would add neighbouring links a second time, so they have a classifier of their own.
NETWORKS_ALONE = Defaults(_EQUAL_WEIGHTS, _FITTED["classifier for the networks alone"])
