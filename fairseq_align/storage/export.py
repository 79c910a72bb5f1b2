"""Adding CTranslate2's files to a model folder."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.errors import UsageError
from fairseq_align.generation.exported import ctranslate2
from fairseq_align.models.architectures import FAMILIES, MODEL_NAME
from fairseq_align.patches.functions import literals_only
from fairseq_align.storage.manifest import EXPORTS, NetworksEntry


def family_of(model: Any) -> str | None:
    """Return the name of our model class that a network has, or None for any other."""
    return FAMILIES.get(getattr(getattr(model, "args", None), "arch", ""))


def require_exportable(networks: Networks) -> None:
    """Refuse networks that CTranslate2 cannot run."""
    if networks.pretrained:
        raise UsageError(
            "`export` takes no pretrained translator. Use CTranslate2's own "
            "ct2-transformers-converter, and `fairseq-align align` for the links"
        )
    ctranslate2("export")
    for aligner in networks.directions.values():
        if len(aligner.models) > 1:
            raise UsageError("CTranslate2 has no ensembles. Give one checkpoint for each direction")
        if family_of(aligner.models[0]) != MODEL_NAME:
            raise UsageError(
                f"`export` takes only {MODEL_NAME} networks. For another Transformer, "
                "use CTranslate2's own ct2-fairseq-converter"
            )


def export_networks(
    folder: Path, networks: NetworksEntry, languages: tuple[str, str], precision: str
) -> NetworksEntry:
    """Convert the checkpoints in `folder`, and return the entry that says so."""
    for entry in networks.checkpoints:
        own = languages[::-1] if entry.direction == "reverse" else languages
        converter = ctranslate2("export").converters.FairseqConverter(
            str(folder / entry.file), str(folder), *own
        )
        with TemporaryDirectory(dir=folder) as converted, literals_only():
            try:
                converter.convert(converted, quantization=precision, force=True)
            except ValueError as error:
                raise UsageError(" ".join(f"CTranslate2 refuses it: {error}".split())) from None
            place = folder / EXPORTS[entry.direction]
            place.mkdir(exist_ok=True)
            for file in Path(converted).iterdir():
                file.replace(place / file.name)
    return replace(networks, exported=True)
