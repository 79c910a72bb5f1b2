"""Loading whatever a MODEL argument names: a folder, checkpoints or a pretrained model."""

import logging
import os
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from fairseq_align.aligners import (
    DEFAULT_ENCODER,
    DEFAULT_ENCODER_MODEL,
    ENCODER,
    HMM,
    HUB_PREFIX,
    NETWORKS,
    encoder_spec,
)
from fairseq_align.aligners.ensemble import Ensemble, choose_components
from fairseq_align.errors import InputError, UsageError, naming_missing_libraries
from fairseq_align.formats.text_files import UNNAMED
from fairseq_align.links.choice import DEFAULT_HEADS
from fairseq_align.links.symmetrize import DEFAULT_METHOD, ENSEMBLE
from fairseq_align.models.hf.files import is_translator
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.storage.folder import Folder, digest_of
from fairseq_align.storage.manifest import MANIFEST, Manifest
from fairseq_align.storage.options import LoadOptions

if TYPE_CHECKING:
    from fairseq_align.aligners.nmt.networks import Networks

logger = logging.getLogger(__name__)


class Loaded(NamedTuple):
    """A model's parts.

    Attributes:
        manifest: its settings, as the options have left them.
        location: the name that loads it again from any working directory.
        digest: changes when the files that it came from do.
        folder: where it came from, if that is a model folder.
        translator: networks that translate, but whose links are too poor for the ensemble.
    """

    manifest: Manifest
    ensemble: Ensemble
    location: str
    digest: str
    folder: Folder | None = None
    translator: "Networks | None" = None


def load_parts(name: str, options: LoadOptions) -> Loaded:
    """Load the model `name`. Only ``labse`` and ``hf:NAME`` are ever looked for on the hub."""
    if options.precision not in ("float32", "int8"):
        raise UsageError(f"the precision must be float32 or int8, not {options.precision!r}")
    is_folder = os.path.isdir(name)
    is_pretrained, translator = names_a_pretrained_model(name), translator_named(name)
    if is_folder or is_pretrained:
        _require_no_checkpoint_options(name, options, takes_languages=bool(translator))
    if translator:
        loaded = _load_translator(translator, options)
    elif is_pretrained:
        loaded = _load_encoder(name, options)
    elif is_folder:
        loaded = _load_folder(Folder.open(Path(name)), options)
    else:
        loaded = _load_checkpoints(_checkpoint_paths(name), options)
    if options.precision == "int8":
        if not loaded.ensemble.networks:
            raise lacks_networks(name, "--precision int8")
        loaded.ensemble.networks.use_int8()
    return loaded


def names_a_pretrained_model(name: str) -> bool:
    """Return whether a MODEL is ``labse`` or ``hf:NAME``, and not a model folder of that name."""
    has_the_form = name.startswith(HUB_PREFIX) or name == DEFAULT_ENCODER_MODEL
    return has_the_form and not os.path.isfile(os.path.join(name, MANIFEST))


def translator_named(name: str) -> str | None:
    """Return NAME if a MODEL is ``hf:NAME``, and that is a translator and not an encoder."""
    bare = name.removeprefix(HUB_PREFIX)
    if not names_a_pretrained_model(name) or bare in (DEFAULT_ENCODER_MODEL, DEFAULT_ENCODER):
        return None
    with heavy_imports():
        return bare if is_translator(bare) else None


def lacks_networks(name: object, feature: str) -> UsageError:
    """Make the error for a `feature` that the model `name` cannot serve."""
    start_from = f" --from {name}" if Path(str(name), MANIFEST).exists() else ""
    return UsageError(
        f"{feature} needs networks, and {name} has none. Add them with "
        f"`fairseq-align train SRC TGT{start_from} --out NEW`"
    )


def _require_no_checkpoint_options(name: str, options: LoadOptions, takes_languages: bool) -> None:
    if options.data or options.sentencepiece_model or options.bpe_codes:
        raise UsageError(f"{name} is not a checkpoint, so it takes no --data or subwords")
    if options.languages and not takes_languages:
        raise UsageError(f"{name} knows its languages, so drop --source-lang and --target-lang")


def _attention_option(options: LoadOptions) -> str:
    """Return the option that asks for the networks alone, or an empty string if none does."""
    return options.heads.flags() or ("--network-only" if options.network_only else "")


def _load_encoder(name: str, options: LoadOptions) -> Loaded:
    if flag := _attention_option(options):
        raise lacks_networks(name, flag)
    if options.encoder not in (None, True):
        raise UsageError(f"{name} is an encoder itself, so drop --encoder or --no-encoder")
    ensemble = Ensemble({}).adding_encoder(encoder_spec(name), options.device)
    manifest = Manifest(
        source_lang=UNNAMED[0],
        target_lang=UNNAMED[1],
        tokenize=options.tokenize,
        symmetrize=ENSEMBLE,
    )
    assert ensemble.encoder
    location = HUB_PREFIX + ensemble.encoder.pretrained.spec.name
    return Loaded(manifest, ensemble, location, digest_of([], ensemble))


def _load_translator(name: str, options: LoadOptions) -> Loaded:
    """Its attention has never learned links, so an encoder makes them unless the user objects."""
    flag = _attention_option(options)
    if flag and options.encoder:
        raise UsageError(f"{flag} takes the links from {name} alone, so drop --encoder")
    with heavy_imports():
        from fairseq_align.storage.translators import load_translator

        networks = load_translator(name, options)
    assert networks.pretrained
    spec, (source, target) = networks.pretrained.files.spec, networks.pretrained.direction.languages
    manifest = Manifest(source_lang=source, target_lang=target, symmetrize=ENSEMBLE)
    location, digest = HUB_PREFIX + spec.name, f"{spec.fingerprint} {source} {target} "
    if flag or options.encoder is False:
        return Loaded(manifest, Ensemble({NETWORKS: networks}), location, digest)
    logger.info(
        f"The links will come from an encoder. For {name} to make its own, which is faster, run "
        f"`fairseq-align train SRC TGT --from {HUB_PREFIX}{name}`"
    )
    ensemble = Ensemble({}).adding_encoder(encoder_spec(options.encoder or True), options.device)
    return Loaded(manifest, ensemble, location, digest + digest_of([], ensemble), None, networks)


def _load_folder(folder: Folder, options: LoadOptions) -> Loaded:
    manifest, attention_option = folder.manifest, _attention_option(options)
    stored = manifest.components.names
    if attention_option and NETWORKS not in stored:
        raise lacks_networks(folder.path, attention_option)
    wants_encoder = None if options.encoder is None else bool(options.encoder)
    chosen = choose_components(stored, bool(attention_option), wants_encoder)
    if not chosen:
        raise UsageError(f"{folder.path} has only its encoder, so that cannot be left out")

    ensemble = load_components(folder, chosen - {ENCODER} if options.encoder else chosen, options)
    if options.encoder:
        own = None if attention_option else folder.encoder()
        ensemble = ensemble.adding_encoder(encoder_spec(options.encoder, own), options.device)
        manifest = msgspec.structs.replace(manifest, symmetrize=ENSEMBLE)
    elif options.heads != DEFAULT_HEADS and manifest.symmetrize == ENSEMBLE:
        manifest = msgspec.structs.replace(manifest, symmetrize=DEFAULT_METHOD)

    if not ensemble.suits(stored, manifest.function_words):
        manifest = msgspec.structs.replace(manifest, threshold=None, function_words="attach")
    folder = replace(folder, path=folder.path.absolute())
    return Loaded(manifest, ensemble, str(folder.path), folder.digest(ensemble), folder)


def load_components(folder: Folder, names: set[str], options: LoadOptions) -> Ensemble:
    """Load some of a folder's components, with its weights and the classifier that suits them."""
    manifest, defaults = folder.manifest, Ensemble({})
    classifier = folder.classifier(networks_alone=names == {NETWORKS} and not options.encoder)
    ensemble = Ensemble(
        {HMM: folder.hmm()} if HMM in names else {},
        manifest.weights or defaults.weights,
        classifier or defaults.classifier,
        manifest.split_punctuation,
        folder.student() if HMM in names else None,
    )
    if NETWORKS in names:
        folder.require_intact()
        with heavy_imports():
            from fairseq_align.storage.networks import folder_networks

            networks = folder_networks(folder, options.device, options.heads)
        ensemble = ensemble.adding({NETWORKS: networks})
    return _with_own_encoder(ensemble, folder, options.device) if ENCODER in names else ensemble


def _with_own_encoder(ensemble: Ensemble, folder: Folder, device: str | None) -> Ensemble:
    spec = folder.encoder()
    assert spec
    try:
        with naming_missing_libraries("an encoder"):
            ensemble = ensemble.adding_encoder(spec, device)
        if spec.fingerprint is not None and ensemble.encoder and ensemble.encoder.pretrained.is_new:
            raise InputError(f"the weights of {spec.name} have changed since the model was trained")
        return ensemble
    except InputError as error:  # it comes last, since it may end with a command to copy
        without = "use its student" if ensemble.student else "do without it"
        raise type(error)(
            f"{folder.path} has an encoder that cannot be used. Pass --no-encoder to {without}, "
            f"or --encoder with a copy of it. The cause is that {error}"
        ) from None


def _checkpoint_paths(name: str) -> list[Path]:
    paths = [Path(name)] if os.path.exists(name) else list(map(Path, name.split(os.pathsep)))
    for path in paths:
        if path.is_dir():
            raise UsageError(f"{path} is a folder, which cannot be joined with other models")
        if not (path.is_file() and (path.suffix == ".pt" or zipfile.is_zipfile(path))):
            raise InputError(
                f"{path} is not a model folder or a checkpoint, nor {DEFAULT_ENCODER_MODEL} or "
                f"{HUB_PREFIX}NAME. MODEL comes first"
            )
    return paths


def _load_checkpoints(paths: list[Path], options: LoadOptions) -> Loaded:
    with heavy_imports():
        from fairseq_align.storage.networks import load_checkpoints

        manifest, ensemble = load_checkpoints(paths, options)
    if options.encoder:
        ensemble = Ensemble(ensemble.components).adding_encoder(
            encoder_spec(options.encoder), options.device
        )
        manifest = msgspec.structs.replace(manifest, symmetrize=ENSEMBLE)
    location = os.pathsep.join(map(os.path.abspath, paths))
    return Loaded(manifest, ensemble, location, digest_of(paths, ensemble))
