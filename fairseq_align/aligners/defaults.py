"""The weights of the components and of the link classifier, where a model has none of its own."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from fairseq_align.aligners import ENCODER, HMM, NETWORKS


class Defaults(NamedTuple):
    """`classifier` has a weight for each of the classifier's `SYMMETRIC` features."""

    weights: Mapping[str, float]
    classifier: Sequence[float]


# scripts/fit_ensemble.py writes this file.
_FITTED = json.loads(files(__package__).joinpath("fitted.json").read_bytes())

DEFAULT_WEIGHTS = Defaults(_FITTED["weights"], _FITTED["classifier"])
# Networks learn from the classifier's links, so the usual one would add neighbouring links twice.
NETWORKS_ALONE = Defaults(_FITTED["weights"], _FITTED["classifier for the networks alone"])
# Folders of formats 1 and 2 must keep their links, so these stay, for networks without a refiner.
FORMAT_2 = Defaults(
    {HMM: 0.39, NETWORKS: 0.21, ENCODER: 0.4},
    (0.87, 0.17, 0.21, -0.09, -0.85, 1.96, -0.25, -1.84, -2.64, -3.0),
)
