"""Making a model folder that is also a CTranslate2 model."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairseq_align.aligners import HMM_FILE
from fairseq_align.aligners.nmt.checkpoints import save_average
from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.errors import UsageError
from fairseq_align.files.writing import atomically, require_vacant
from fairseq_align.generation.exported import ctranslate2
from fairseq_align.generation.frame import Frame
from fairseq_align.inference.engine import Engine
from fairseq_align.inference.manifest import EXPORTS, CheckpointEntry, Manifest, NetworksEntry
from fairseq_align.models.architectures import FAMILIES, MODEL_NAME
from fairseq_align.patches.functions import literals_only
from fairseq_align.text.preparation import dictionary_path
from fairseq_align.text.subwords import Subwords

_CHECKPOINTS_PRESET = "small"  # only `train --from` reads it


def export(engine: Engine, paths: list[Path], out: Path, precision: str) -> None:
    """`engine` was loaded from `paths`: a model folder, or one checkpoint for each direction."""
    library = ctranslate2("export")
    require_vacant(out)
    networks = engine.networks("`export`")
    models = {name: _only(aligner.models) for name, aligner in networks.directions.items()}
    if any(a.frame != Frame.plain(a.target_dictionary) for a in networks.directions.values()):
        raise UsageError(f"a model folder has no language tokens. Use {paths[0]} as it is")
    if not isinstance(networks.subwords, Subwords):
        raise UsageError("a model folder needs its subwords. Pass --sentencepiece-model")
    with atomically(out) as draft:
        draft.mkdir()
        networks.subwords.save(draft)
        forward = models["forward"] if "forward" in models else models["reverse"]
        dictionaries = forward.encoder.dictionary, forward.decoder.dictionary
        for language, dictionary in zip(
            engine.languages_of("forward" not in models), dictionaries, strict=True
        ):
            dictionary.save(str(dictionary_path(draft, language)))
        if paths[0].is_dir():
            manifest = _copy_folder(paths[0], draft)
        else:
            listed = _collect(engine, networks, paths, draft)
            manifest = Manifest(*engine.languages, engine.tokenize, networks=listed)
        assert manifest.networks
        for entry in manifest.networks.checkpoints:
            languages = engine.languages_of(entry.direction == "reverse")
            converter = library.converters.FairseqConverter(
                str(draft / entry.file), str(draft), *languages
            )
            with TemporaryDirectory(dir=draft) as converted, literals_only():
                try:
                    converter.convert(converted, quantization=precision, force=True)
                except ValueError as error:
                    raise UsageError(" ".join(f"CTranslate2 refuses it: {error}".split())) from None
                place = draft / EXPORTS[entry.direction]
                place.mkdir(exist_ok=True)
                for file in Path(converted).iterdir():
                    file.rename(place / file.name)
        replace(manifest, networks=replace(manifest.networks, exported=True)).save(draft)


def _only(models: Any) -> Any:
    if len(models) > 1:
        raise UsageError("CTranslate2 has no ensembles. Give one checkpoint for each direction")
    if FAMILIES.get(getattr(getattr(models[0], "args", None), "arch", "")) != MODEL_NAME:
        raise UsageError(
            f"`export` takes only {MODEL_NAME} networks. For another Transformer, "
            "use CTranslate2's own ct2-fairseq-converter"
        )
    return models[0]


def _copy_folder(origin: Path, folder: Path) -> Manifest:
    manifest = Manifest.load(origin)
    assert manifest.networks
    checkpoints = (entry.file for entry in manifest.networks.checkpoints)
    weights = manifest.encoder and manifest.encoder.weights
    others = manifest.classifier, HMM_FILE if manifest.hmm else None, weights and weights.name
    for name in filter(None, [*checkpoints, *others]):
        shutil.copyfile(origin / name, folder / name)
    return manifest


def _collect(engine: Engine, networks: Networks, paths: list[Path], folder: Path) -> NetworksEntry:
    entries = []
    for (direction, aligner), path in zip(networks.directions.items(), paths, strict=True):
        save_average(
            [path], folder / f"{direction}.pt", engine.languages_of(direction == "reverse")
        )
        entries.append(CheckpointEntry.of(f"{direction}.pt", direction, aligner.models[0].args))
    return NetworksEntry(_CHECKPOINTS_PRESET, *aligner.reach, entries)
