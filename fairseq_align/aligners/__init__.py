"""Word aligners behind one interface, and the ensemble that turns their posteriors into links.

This file has only their names, so that a command can read its options without importing any.
"""

import os
from pathlib import Path
from typing import NamedTuple

from fairseq_align.aligners.external import external_aligners

# The components that a model may have.
COMPONENTS = HMM, NETWORKS, ENCODER = "hmm", "networks", "encoder"

DEFAULT_ENCODER = "sentence-transformers/LaBSE"
# As a MODEL, "labse" is the default encoder alone, and "hf:NAME" is any other.
DEFAULT_ENCODER_MODEL, HUB_PREFIX = "labse", "hf:"
HMM_FILE, CLASSIFIER_FILE, ENCODER_FILE = "hmm.npz", "classifier.npz", "encoder.npz"
STUDENT_FILE = "student.npz"


class EncoderSpec(NamedTuple):
    """A pretrained encoder: a folder or a name on the Hugging Face hub.

    Args:
        revision: its commit on the hub; by default the newest.
        layer: the layer whose word vectors are compared, counted from 1. None means that no model
            has this encoder yet, so it gets our default settings.
        weights: a file of adapters and a classifier for it.
        fingerprint: a checksum of the pretrained weights that `layer` and `weights` belong to.
    """

    name: str
    revision: str | None = None
    layer: int | None = None
    weights: Path | None = None
    fingerprint: int | None = None


def labellers() -> list[str]:
    """Return the aligners that can make training labels, since they need no trained model."""
    return [HMM, ENCODER, *external_aligners()]


def encoder_spec(
    name: str | os.PathLike[str] | bool, own: EncoderSpec | None = None
) -> EncoderSpec:
    """Return the encoder that the user names. True means the model's `own`, or else the default.

    Another name may be a copy of `own`, so it gets the settings of `own` too. The encoder keeps
    them only if its fingerprint matches.
    """
    if isinstance(name, bool):
        return own or EncoderSpec(DEFAULT_ENCODER)
    name = os.fspath(name).removeprefix(HUB_PREFIX)
    if name == DEFAULT_ENCODER_MODEL and not os.path.isdir(name):
        name = DEFAULT_ENCODER
    if own and own.name in (name, os.path.realpath(name)):
        return own
    if own and (own.weights or own.fingerprint is not None):
        return own._replace(name=name, revision=None)
    return EncoderSpec(name)
