"""The task that a checkpoint was trained under, as far as inference needs it."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from fairseq import tasks
from fairseq.data import Dictionary
from fairseq.data.data_utils import infer_language_pair
from fairseq.tasks.translation import TranslationConfig

from fairseq_align.errors import InputError, UsageError
from fairseq_align.generation.frame import Frame
from fairseq_align.models.architectures import as_namespace
from fairseq_align.models.served_tasks import MBART, MULTILINGUAL, require_served
from fairseq_align.tasks.multilingual import MbartTask, MultilingualTask
from fairseq_align.tasks.translation import TranslationTask
from fairseq_align.text.preparation import dictionary_path

Languages = tuple[str, str]


class RequestedLanguages(NamedTuple):
    """The direction to take from a multilingual checkpoint.

    Args:
        named: by the user's flags.
        guessed: from the names of the files.
    """

    named: Languages | None = None
    guessed: Languages | None = None


class SavedTask(NamedTuple):
    """`frames` has each direction that the network serves; the first is that of `task`."""

    task: Any
    frames: dict[Languages, Frame]


def restore_task(
    path: Path, saved: Any, data: Path, requested: RequestedLanguages, remedy: str
) -> SavedTask:
    """`saved` is the task's config in the checkpoint at `path`. `remedy` is for a missing file."""

    def present(file: Path) -> str:
        if not file.is_file():
            raise InputError(f"{path} needs {file}, which is missing. {remedy}")
        return str(file)

    args = Namespace(**vars(as_namespace(saved)))
    if args._name == MULTILINGUAL:
        directions = _directions(path, args, requested)
        args.data, (args.source_lang, args.target_lang) = str(data), directions[0]
        # The task reads these as text, and saves them as it has read them.
        args.left_pad_source, args.left_pad_target = map(
            str, (args.left_pad_source, args.left_pad_target)
        )
        for name in ("lang_dict", "fixed_dictionary", "source_dict", "target_dict"):
            if file := getattr(args, name, None):  # it may have moved with the data
                moved = data / Path(file).name
                has_stayed = os.path.isfile(file) and not moved.is_file()
                setattr(args, name, file if has_stayed else present(moved))
        for language, own in zip(directions[0], ("source_dict", "target_dict"), strict=True):
            if not (getattr(args, own, None) or getattr(args, "fixed_dictionary", None)):
                present(dictionary_path(data, language))
        task = MultilingualTask.setup_task(args)
        frames = {languages: task.frame_of(*languages) for languages in directions}
        return SavedTask(task, frames | {directions[0]: task.frame})

    if args._name in tasks.TASK_REGISTRY:
        require_served(tasks.get_task(args._name), f"give the links of {path}")
    else:
        raise UsageError(
            f"{path} has the unknown task {args._name}, which may add tokens that would shift "
            "every link. In Python, import the module that registers it before you load it"
        )
    languages = args.source_lang, args.target_lang
    if None in languages and data.is_dir():  # it was trained without -s and -t
        languages = args.source_lang, args.target_lang = tuple(infer_language_pair(data))
    dictionaries = [
        Dictionary.load(present(dictionary_path(data, name or "*"))) for name in languages
    ]
    if args._name == MBART:
        task = MbartTask(args, *dictionaries)
    else:
        task = TranslationTask(TranslationConfig(data=str(data)), *dictionaries)
    return SavedTask(task, {languages: task.frame})


def _directions(path: Path, args: Namespace, requested: RequestedLanguages) -> list[Languages]:
    """Return the requested direction and its reverse, if the checkpoint was trained on them."""
    names = args.lang_pairs.split(",") if isinstance(args.lang_pairs, str) else args.lang_pairs
    trained = [(source, target) for source, _, target in (name.partition("-") for name in names)]
    only = trained[0] if len(set(map(frozenset, trained))) == 1 else None
    for languages in (
        [requested.named] if requested.named else filter(None, [requested.guessed, only])
    ):
        if found := [pair for pair in (languages, languages[::-1]) if pair in trained]:
            return found
    raise UsageError(
        f"{path} translates {', '.join(names)}. Choose one with --source-lang and --target-lang"
    )
