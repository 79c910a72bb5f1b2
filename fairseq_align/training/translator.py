"""The pretrained translator that a training run starts from."""

from dataclasses import dataclass

from fairseq_align.errors import UsageError
from fairseq_align.models.hf.files import TranslatorFiles, TranslatorSpec
from fairseq_align.models.hf.languages import choose_direction
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.storage.folder import Folder
from fairseq_align.training.config import NO_LABELS, OWN_LABELS, TrainingConfig
from fairseq_align.training.vocabulary import Vocabulary


@dataclass(frozen=True)
class Pretrained:
    """A translator that has been found to have the `languages` of the training text."""

    files: TranslatorFiles
    languages: tuple[str, str]
    vocabulary: Vocabulary

    def flags(self, fine_tune: bool) -> list[str]:
        """Return the flags of ``fairseq-train`` that name it, and that say whether it learns."""
        name, revision, _ = self.files.spec
        flags = ["--hf-model", name, *(["--hf-revision", revision] if revision else [])]
        return [*flags, "--no-freeze-translator"] if fine_tune else flags


def open_translator(
    config: TrainingConfig, parent: Folder | None, languages: tuple[str, str]
) -> Pretrained | None:
    """Return the translator of ``--from hf:NAME``, or of the `parent`, if the run has one."""
    inherited = parent.translator() if parent and config.networks else None
    spec = TranslatorSpec(config.translator) if config.translator else inherited
    if spec is None:
        if config.fine_tune:
            raise UsageError("--fine-tune needs a pretrained translator, as --from hf:NAME")
        return None
    if not config.networks:
        raise UsageError(f"--no-networks leaves no use for the translator {spec.name}")
    if config.data.labels in (NO_LABELS, OWN_LABELS):
        raise UsageError(f"a pretrained translator cannot learn --labels {config.data.labels}")
    with heavy_imports():
        files = TranslatorFiles(spec)
        tokenizer = files.tokenizer()
    source, target = choose_direction(files, tokenizer, languages).languages
    names = source.replace("-", "_"), target.replace("-", "_")
    return Pretrained(files, names, Vocabulary.of_tokenizer(tokenizer))
