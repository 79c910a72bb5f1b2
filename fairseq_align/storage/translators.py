"""Loading a pretrained translator as networks, and keeping track of it in a model folder."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from fairseq.data import Dictionary

from fairseq_align import patches
from fairseq_align.aligners.nmt.checkpoints import load_network, read_state, write_state
from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.errors import UsageError
from fairseq_align.models import architectures
from fairseq_align.models.hf.files import FINE_TUNED, TranslatorFiles, TranslatorSpec
from fairseq_align.models.hf.languages import choose_direction
from fairseq_align.models.hf.model import TRANSLATOR, HfAlignModel
from fairseq_align.runtime.devices import choose_device
from fairseq_align.storage.manifest import MANIFEST, TranslatorEntry
from fairseq_align.storage.options import LoadOptions
from fairseq_align.text.languages import coded_language


def load_translator(name: str, options: LoadOptions) -> Networks:
    """Load a translator as it is published, with nothing that has learned links."""
    patches.install()
    files = TranslatorFiles(TranslatorSpec(name))
    source, target = _languages(files, options)
    args = Namespace(source_lang=source, target_lang=target, **files.spec.options())
    args.alignment_refiner = args.alignment_null = False
    architectures.hf(args)
    model = HfAlignModel(args, files, [Dictionary(), Dictionary()])
    return Networks.of_pretrained(model.eval().to(choose_device(options.device)), options.heads)


def _languages(files: TranslatorFiles, options: LoadOptions) -> tuple[str, str]:
    """Return the languages that the user names, or else those that the text's files suggest."""
    named, guessed = options.languages or ("", ""), options.text_languages or ("", "")
    source, target = (each if coded_language(each) else "" for each in guessed)
    if source and target and not any(named):
        tokenizer = files.tokenizer()
        for pair in ((source, target), (target, source)):  # a text may have its translation first
            with suppress(UsageError):
                return choose_direction(files, tokenizer, pair).languages
    return named[0] or source, named[1] or target


def store_translator(checkpoint: Path, origin: TranslatorSpec) -> TranslatorEntry:
    """Move a fine-tuned translator out of a new folder's checkpoint, into transformers' format.

    A frozen translator stays at its `origin`, unless that is inside another model folder.
    """
    folder, state = checkpoint.parent, read_state(checkpoint)
    args, weights = state["cfg"]["model"], state["model"]
    spec, place = origin, Path(origin.name)
    is_borrowed = place.name == FINE_TUNED and place.with_name(MANIFEST).is_file()
    if is_borrowed or not args.freeze_translator:
        model = load_network(checkpoint, folder, "cpu", translator=origin).model
        spec = model.files.save_with(model.translator, folder)
        vars(args).update(spec.options())
        state["model"] = {k: v for k, v in weights.items() if not k.startswith(TRANSLATOR)}
        write_state(state, checkpoint)
    assert spec.fingerprint
    return TranslatorEntry(spec.name, spec.revision, spec.fingerprint)
