"""Turning the manifest of an older format into one of the newest. No other code knows them."""

from typing import Any

from fairseq_align.aligners import ENCODER, HMM, NETWORKS
from fairseq_align.links.symmetrize import DEFAULT_METHOD, ENSEMBLE

Record = dict[str, Any]

# Before format 5, these numbers were in the package, and a folder could rely on them.
_WEIGHTS = {HMM: 0.35, NETWORKS: 0.35, ENCODER: 0.3}
_CLASSIFIER = [0.8, 0.14, 0.21, -0.12, -0.71, 1.74, -0.17, -1.64, -2.56, -3.1]
_NETWORKS_CLASSIFIER = [0.48, 0.21, 0.25, -0.33, -0.58, 1.02, -0.0, -2.01, -1.04, -2.73]
_WEIGHTS_WITHOUT_REFINER = {HMM: 0.39, NETWORKS: 0.21, ENCODER: 0.4}
_CLASSIFIER_WITHOUT_REFINER = [0.87, 0.17, 0.21, -0.09, -0.85, 1.96, -0.25, -1.84, -2.64, -3.0]


def migrate(record: Record) -> Record:
    """Return the record of format 6 that gives the same links and translations as `record`."""
    if record["format_version"] <= 2:
        record = _to_format_3(**record)
    if record["format_version"] <= 4:  # format 4 only added optional keys to format 3
        record = _to_format_5(record)
    return record | {"format_version": 6}  # format 6 only added optional keys to format 5


def _to_format_3(
    preset: str,
    longest: int,
    window: int,
    networks: list[Record],
    join: str = DEFAULT_METHOD,
    confidence: str = "",  # it only described the method
    hmm: bool = False,
    trust: float = 1,
    exported: bool = False,
    **unchanged: Any,
) -> Record:
    """Formats 1 and 2 always have networks, whose keys are at the top of the manifest."""
    entry = {"preset": preset, "longest": longest, "window": window, "exported": exported}
    record: Record = unchanged | {"format_version": 3, "symmetrize": join}
    record["components"] = {NETWORKS: entry | {"checkpoints": networks}}
    if hmm:
        weights = _WEIGHTS_WITHOUT_REFINER
        record["components"][HMM] = {"corpora": ["unknown"]}
        record["weights"] = weights | {NETWORKS: weights[NETWORKS] * trust}
        record["classifier"] = "judge.npz"
    return record


def _to_format_5(record: Record) -> Record:
    weights, classifier = _WEIGHTS, _CLASSIFIER
    if networks := record["components"].get(NETWORKS):
        networks["classifier"] = _NETWORKS_CLASSIFIER
        if not all(entry["readout"].get("refiner") for entry in networks["checkpoints"]):
            weights, classifier = _WEIGHTS_WITHOUT_REFINER, _CLASSIFIER_WITHOUT_REFINER
            networks["classifier"] = classifier
    return record | {
        "format_version": 5,
        "split_punctuation": False,
        "symmetrize": ENSEMBLE if record["symmetrize"] == "vote" else record["symmetrize"],
        "weights": record.get("weights") or weights,
        "classifier": record.get("classifier") or classifier,
    }
