"""Reading and writing a model folder. A component imports its libraries only when it is loaded."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fairseq_align.aligners import (
    CLASSIFIER_FILE,
    ENCODER_FILE,
    HMM_FILE,
    STUDENT_FILE,
    EncoderSpec,
)
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.student.model import Student
from fairseq_align.errors import InputError
from fairseq_align.models.hf.files import FINE_TUNED, TranslatorSpec
from fairseq_align.storage.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    Components,
    EncoderEntry,
    Manifest,
    NetworksEntry,
)
from fairseq_align.storage.migrations import migrate

# The files without a checksum of their own. Checkpoints and arrays are zip archives, with one.
_NEED_CHECKSUMS = "*.model", "dict.*.txt", "model.bin", "reverse/model.bin"
_EXPORTED = "model.bin", "config.json", "*vocabulary.*", "reverse/*"


@dataclass(frozen=True)
class Folder:
    """A model folder whose manifest has been read."""

    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> "Folder":
        """Read and check the manifest, in any format up to the newest."""
        file = path / MANIFEST
        if not file.is_file():
            raise InputError(f"{path} is not a model folder: it has no {MANIFEST}")
        try:
            record = json.loads(file.read_bytes())
            if (version := record["format_version"]) in range(1, FORMAT_VERSION + 1):
                manifest = msgspec.convert(migrate(record), Manifest)
                if not manifest.components.names:
                    raise ValueError("it lists no component")
                return cls(path, manifest)
        except (ValueError, KeyError, TypeError, AttributeError, msgspec.ValidationError) as error:
            raise InputError(
                f"{file} is damaged ({error}). Correct it, or copy the folder again"
            ) from None
        raise InputError(
            f"{file} has format version {version}, and this fairseq-align reads up to "
            f"{FORMAT_VERSION}. Upgrade fairseq-align"
        )

    def hmm(self) -> Hmm:
        """Load the HMM."""
        return Hmm.load(self.path / HMM_FILE)

    def classifier(self, networks_alone: bool = False) -> LinkClassifier | None:
        """Load the link classifier for all components, or the one for the networks alone."""
        stored, networks = self.manifest.classifier, self.manifest.components.networks
        if networks_alone and networks:
            return LinkClassifier.of(networks.classifier)
        if isinstance(stored, str):
            return LinkClassifier.load(self.path / stored)
        return LinkClassifier.of(stored) if stored else None

    def student(self) -> Student | None:
        """Load the student, if the folder has one."""
        return Student.load(self.path / self.manifest.student) if self.manifest.student else None

    def encoder(self) -> EncoderSpec | None:
        """Return what is needed to load the encoder, if the folder has one."""
        entry = self.manifest.components.encoder
        if entry is None:
            return None
        weights = self.path / entry.weights if entry.weights else None
        return EncoderSpec(entry.name, entry.revision, entry.layer, weights, entry.fingerprint)

    def translator(self) -> TranslatorSpec | None:
        """Return what is needed to load the pretrained translator, if the networks have one."""
        networks = self.manifest.components.networks
        if not (networks and networks.translator):
            return None
        return TranslatorSpec(*msgspec.structs.astuple(networks.translator)).seen_from(self.path)

    def require_intact(self) -> None:
        """Refuse a file that has changed. It might raise no error, and only give worse results."""
        for name, checksum in _checksums(self.path).items():
            if self.manifest.checksums.get(name, checksum) != checksum:
                raise InputError(
                    f"{self.path / name} is damaged: it fails its checksum. Copy the folder again"
                )

    def copy_networks(self, destination: Path) -> NetworksEntry:
        """Copy the checkpoints, the subword model, the dictionaries and any exported files."""
        entry = self.manifest.components.networks
        assert entry
        patterns = ("*.model", "dict.*.txt", *(_EXPORTED if entry.exported else ()))
        if entry.translator and entry.translator.name == FINE_TUNED:
            shutil.copytree(self.path / FINE_TUNED, destination / FINE_TUNED)
        files = [self.path / checkpoint.file for checkpoint in entry.checkpoints]
        for file in (*files, *(file for pattern in patterns for file in self.path.glob(pattern))):
            copy = destination / file.relative_to(self.path)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)
        return entry

    def digest(self, loaded: Ensemble | None = None) -> str:
        """Return a digest that changes when the manifest or a `loaded` component does."""
        archives = sorted(file for kind in ("*.pt", "*.npz") for file in self.path.glob(kind))
        return sha256(msgspec.json.encode([self.manifest, digest_of(archives, loaded)])).hexdigest()


def write_folder(
    path: Path, manifest: Manifest, ensemble: Ensemble, networks: NetworksEntry | None
) -> Folder:
    """Write the manifest and the components. The files of any `networks` are in `path` already."""
    hmm = encoder = student = None
    if ensemble.hmm:
        ensemble.hmm.save(path / HMM_FILE)
        hmm = manifest.components.hmm
        if ensemble.student:
            ensemble.student.save(path / (student := STUDENT_FILE))
    if ensemble.encoder:
        spec, weights = ensemble.encoder.pretrained.spec, ensemble.encoder.weights
        file = ENCODER_FILE if weights.adapters or weights.classifier else None
        if file:
            weights.save(path / file)
        encoder = EncoderEntry(spec.name, spec.revision, spec.layer, file, spec.fingerprint)
    if hmm or encoder:
        ensemble.classifier.save(path / CLASSIFIER_FILE)
    manifest = replace(
        manifest,
        split_punctuation=ensemble.splits_punctuation,
        weights=dict(ensemble.weights),
        classifier=CLASSIFIER_FILE if hmm or encoder else None,
        student=student,
        components=Components(hmm, networks, encoder),
        checksums=_checksums(path),
    )
    (path / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return Folder(path, manifest)


def digest_of(files: Iterable[Path], ensemble: Ensemble | None) -> str:
    """Return a digest of some files, and of the pretrained weights of any encoder.

    A zip archive lists its checksums, so it need not be read whole.
    """
    encoder = ensemble.encoder if ensemble else None
    checksums = [encoder.pretrained.spec.fingerprint] if encoder else []
    for file in files:
        try:
            with zipfile.ZipFile(file) as archive:
                listed = [entry.CRC for entry in archive.infolist()]
        except zipfile.BadZipFile:
            listed = []
        checksums += listed if any(listed) else [_crc(file)]
    return sha256(repr(checksums).encode()).hexdigest()


def _checksums(folder: Path) -> dict[str, int]:
    files = sorted(file for pattern in _NEED_CHECKSUMS for file in folder.glob(pattern))
    return {file.relative_to(folder).as_posix(): _crc(file) for file in files}


def _crc(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
