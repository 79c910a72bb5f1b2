"""Opening a model folder. Only the components that it has bring their libraries in."""

import logging
import os
from dataclasses import replace
from pathlib import Path

from fairseq_align.aligners import (
    DEFAULT_ENCODER,
    HMM,
    HMM_FILE,
    NETWORKS,
    EncoderSpec,
    encoder_spec,
)
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.errors import InputError, UsageError
from fairseq_align.inference.engine import Engine, lacks_networks
from fairseq_align.inference.manifest import MANIFEST, Manifest
from fairseq_align.inference.model import Model
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.links.symmetrize import DEFAULT_METHOD, ENSEMBLE
from fairseq_align.runtime.importing import heavy_imports

logger = logging.getLogger(__name__)


def load(
    path: str | os.PathLike[str],
    *,
    device: str | None = None,
    network_only: bool = False,
    encoder: str | os.PathLike[str] | bool | None = None,
) -> Model:
    """Open a model folder.

    Args:
        device: where to run, such as ``"cpu"`` or ``"cuda:1"``. By default, a GPU if there is one.
        network_only: leave out the folder's HMM and encoder.
        encoder: the hub name or folder of a multilingual encoder to add, or True for the
            default one if the folder has none. False leaves out the folder's own.

    Raises:
        InputError: if the folder is missing, damaged or from a later version.
    """
    return Model(load_folder(Path(path), device, network_only=network_only, encoder=encoder))


def from_encoder(
    name: str | os.PathLike[str] = DEFAULT_ENCODER,
    *,
    tokenize: bool = False,
    device: str | None = None,
) -> Model:
    """Make a model of a pretrained multilingual encoder, which needs no corpus and no training.

    Args:
        name: a folder, or a name on the Hugging Face hub, from which it is downloaded once.
        tokenize: split off punctuation, and segment unspaced scripts.
        device: as in `load`.

    Raises:
        InputError: if it cannot be downloaded, or is not a whole encoder.
    """
    ensemble = Ensemble({}).adding_encoder(encoder_spec(name), device)
    return Model(Engine(os.fspath(name), ensemble, tokenize, ("src", "tgt"), ENSEMBLE))


def load_folder(
    folder: Path,
    device: str | None,
    tokenize: bool = False,
    choice: HeadChoice = DEFAULT_HEADS,
    network_only: bool = False,
    encoder: str | os.PathLike[str] | bool | None = None,
) -> Engine:
    """The options are those of `load`. A `choice` of heads gives the networks alone."""
    manifest = Manifest.load(folder)
    method = manifest.symmetrize
    if choice != DEFAULT_HEADS and method == ENSEMBLE:
        method = DEFAULT_METHOD
    ensemble = Ensemble({})
    if not (network_only or choice != DEFAULT_HEADS):
        ensemble = _without_networks(folder, manifest)
    elif not manifest.networks:
        raise lacks_networks(
            folder, "--network-only" if choice == DEFAULT_HEADS else choice.flags()
        )
    else:
        manifest = replace(manifest, encoder=None)
    if manifest.networks:
        manifest.require_intact(folder)
        with heavy_imports():
            from fairseq_align.inference.opening import folder_networks

            networks = folder_networks(folder, manifest.networks, device, choice)
        ensemble = ensemble.adding({NETWORKS: networks})
    engine = Engine(
        str(folder), ensemble, tokenize or manifest.tokenize, manifest.languages, method
    )
    if encoder:
        engine = with_encoder(engine, encoder_spec(encoder, manifest.encoder), device)
    elif manifest.encoder and encoder is None:
        engine = _with_own_encoder(engine, manifest.encoder, device)
    if not engine.ensemble.components:
        raise UsageError(f"{folder} has no component but its encoder, so that cannot be left out")
    loaded = engine.ensemble.encoder
    has_own = not loaded.pretrained.is_new if loaded else manifest.encoder is None
    # The threshold was chosen for just the folder's components.
    if has_own and not (network_only or choice != DEFAULT_HEADS) and manifest.threshold is not None:
        return replace(engine, threshold=manifest.threshold)
    return engine


def with_encoder(engine: Engine, spec: EncoderSpec, device: str | None) -> Engine:
    """Add an encoder that the user has asked for."""
    ensemble = engine.ensemble.adding_encoder(spec, device)
    return replace(engine, ensemble=ensemble, method=ENSEMBLE, asked_for_encoder=True)


def _without_networks(folder: Path, manifest: Manifest) -> Ensemble:
    return Ensemble(
        {HMM: Hmm.load(folder / HMM_FILE)} if manifest.hmm else {},
        manifest.weights,
        LinkClassifier.load(folder / manifest.classifier) if manifest.classifier else None,
    )


def _with_own_encoder(engine: Engine, spec: EncoderSpec, device: str | None) -> Engine:
    try:
        return replace(engine, ensemble=engine.ensemble.adding_encoder(spec, device))
    except InputError as error:
        remedy = f"Its name is in {MANIFEST}, and `align` takes --encoder NAME or --no-encoder"
        if not engine.ensemble.networks:
            raise type(error)(f"{engine.name} has an encoder, but {error}. {remedy}") from None
        # The networks have learned from its links, and translating never needs it.
        logger.warning(f"{engine.name} goes without its encoder: {error}. {remedy}")
        return engine
