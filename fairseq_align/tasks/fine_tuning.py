"""Checking that the model of ``--finetune-from-model`` matches the network and the data.

fairseq checks only the sizes of the weights. They can fit although the dictionaries or the number
of attention heads differ.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairseq.data import Dictionary
from fairseq.data.data_utils import infer_language_pair
from fairseq.models.transformer import TransformerConfig

from fairseq_align.errors import UsageError
from fairseq_align.models.architectures import TRANSFORMER_SHAPE
from fairseq_align.models.hf.model import HfAlignModel
from fairseq_align.models.transformer_align import TransformerAlignModel

DIGESTS = "dictionary_digests"  # a key of a checkpoint's task_state
_SIDES = ("source", "target")


def dictionary_digests(task: Any) -> list[str]:
    """Return hashes of the source and target dictionaries, which are saved in checkpoints."""
    return [_digest(symbols) for symbols in _symbols(task)]


def check_parent(path: str, state: dict[str, Any], task: Any, model: Any) -> None:
    """Refuse to fine-tune `model` from the checkpoint `state` unless the two match.

    `path` is the file that `state` was loaded from.
    """
    _check_dictionaries(Path(path), state, task)
    saved = state["cfg"].model
    if isinstance(model, TransformerAlignModel) and _is_transformer(state["model"]):
        parent = TransformerConfig.from_namespace(saved)
        for name in TRANSFORMER_SHAPE:
            # Fine-tuning may change which embeddings are shared, and may prune layers.
            if name.startswith("share") or getattr(model.args, f"{name}_to_keep", None):
                continue
            if (before := getattr(parent, name)) != (now := getattr(model.args, name)):
                raise UsageError(
                    f"{path} has --{name.replace('_', '-')} {before}, and this network {now}. "
                    "--arch transformer_align_from_pretrained takes its sizes from the checkpoint"
                )


def check_translator(path: str, state: dict[str, Any], model: Any) -> None:
    """Refuse to train on from a checkpoint that was trained with another pretrained translator."""
    saved = state["cfg"].model
    if isinstance(model, HfAlignModel) and (
        getattr(saved, "hf_fingerprint", None) != model.args.hf_fingerprint
    ):
        raise UsageError(
            f"{path} was not trained with the files that {model.args.hf_model} has now. Give the "
            "same --hf-model and --hf-revision, or start in another --save-dir"
        )


def _is_transformer(weights: dict[str, Any]) -> bool:
    return "decoder.layers.0.encoder_attn_layer_norm.weight" in weights


def _check_dictionaries(path: Path, state: dict[str, Any], task: Any) -> None:
    ours = _symbols(task)
    if digests := state.get("task_state", {}).get(DIGESTS):
        same = [_digest(symbols) == digest for symbols, digest in zip(ours, digests, strict=True)]
        origin = "the one that it was trained with"
    elif files := _dictionary_files(path, state["cfg"].task, task.cfg):
        theirs = [Dictionary.load(str(file)).symbols for file in files]
        # A task may add language tokens at the end. A change of size is caught on loading.
        same = [a[: len(b)] == b for a, b in zip(ours, theirs, strict=True)]
        origin = f"the checkpoint's, in {files[0].parent}"
    else:
        raise UsageError(
            f"cannot check that {path} was trained with the dictionaries of this data. Copy the "
            f"dictionaries that it was trained with into {path.parent}, as dict.LANGUAGE.txt, "
            "or as dict.txt if one serves all languages"
        )
    if not all(same):
        raise UsageError(
            f"{path} cannot be fine-tuned on this data, whose {_SIDES[same.index(False)]} "
            f"dictionary differs from {origin}. Make the data with `fairseq-align prepare "
            "--srcdict FILE --tgtdict FILE`, and that model's --sentencepiece-model or --bpe-codes"
        )


def _dictionary_files(checkpoint: Path, saved: Any, current: Any) -> list[Path]:
    """Find the source and target dictionaries of a stock checkpoint, which does not hold them.

    They are beside the checkpoint, or in its data folder. `saved` is the task's config in the
    checkpoint, and `current` is that of this run.
    """
    data = str(getattr(saved, "data", None)).split(os.pathsep)[0]
    for folder in filter(Path.is_dir, (checkpoint.parent, Path(data))):
        # A checkpoint that was trained without -s and -t does not name its languages.
        pairs = [_languages(saved), infer_language_pair(folder), _languages(current)]
        candidates = [[folder / f"dict.{language}.txt" for language in pair] for pair in pairs]
        for files in [*candidates, [folder / "dict.txt"] * 2]:
            if all(map(os.path.isfile, files)):
                return files
    return []


def _languages(config: Any) -> list[str | None]:
    return [getattr(config, f"{side}_lang", None) for side in _SIDES]


def _symbols(task: Any) -> list[list[str]]:
    return [task.source_dictionary.symbols, task.target_dictionary.symbols]


def _digest(symbols: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(symbols).encode()).hexdigest()
