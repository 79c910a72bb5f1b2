"""Making a model folder that is also a CTranslate2 model."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairseq_align.errors import UsageError
from fairseq_align.files.writing import atomically, require_vacant
from fairseq_align.generation.exported import ctranslate2
from fairseq_align.generation.frame import Frame
from fairseq_align.models.architectures import FAMILIES, MODEL_NAME
from fairseq_align.patches.functions import literals_only
from fairseq_align.pipeline.checkpoints import save_average
from fairseq_align.pipeline.engine import Engine
from fairseq_align.pipeline.folder import EXPORTS, Manifest, NetworkEntry, dictionary_path
from fairseq_align.text.subwords import Subwords
from fairseq_align.voting.vote import copy_vote

_CHECKPOINTS_PRESET = "small"  # only `train --from` reads it


def export(engine: Engine, paths: list[Path], out: Path, precision: str) -> None:
    """`engine` was loaded from `paths`: a model folder, or one checkpoint for each direction."""
    library = ctranslate2("export")
    require_vacant(out)
    networks = {direction: _only(aligner.models) for direction, aligner in engine.aligners.items()}
    if any(a.frame != Frame.plain(a.target_dictionary) for a in engine.aligners.values()):
        raise UsageError(f"a model folder has no language tokens. Use {paths[0]} as it is")
    if not isinstance(engine.subwords, Subwords):
        raise UsageError("a model folder needs its subwords. Pass --sentencepiece-model")
    with atomically(out) as draft:
        draft.mkdir()
        engine.subwords.save(draft)
        forward = networks["forward"] if "forward" in networks else networks["reverse"]
        dictionaries = forward.encoder.dictionary, forward.decoder.dictionary
        for language, dictionary in zip(
            engine.languages_of("forward" not in networks), dictionaries, strict=True
        ):
            dictionary.save(str(dictionary_path(draft, language)))
        manifest = (
            _copy_folder(paths[0], draft) if paths[0].is_dir() else _collect(engine, paths, draft)
        )
        for entry in manifest.networks:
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
        replace(manifest, exported=True).save(draft)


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
    for entry in manifest.networks:
        shutil.copyfile(origin / entry.file, folder / entry.file)
    if manifest.hmm:
        copy_vote(origin, folder)
    return manifest


def _collect(engine: Engine, checkpoints: list[Path], folder: Path) -> Manifest:
    entries = []
    for (direction, aligner), checkpoint in zip(engine.aligners.items(), checkpoints, strict=True):
        languages = engine.languages_of(direction == "reverse")
        save_average([checkpoint], folder / f"{direction}.pt", languages)
        entries.append(NetworkEntry.of(f"{direction}.pt", direction, aligner.models[0].args))
    return Manifest(
        *engine.languages, engine.tokenize, _CHECKPOINTS_PRESET, *aligner.reach, entries
    )
