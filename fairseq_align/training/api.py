"""The Python functions that learn from a corpus: `train`, `label` and `prepare`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairseq_align.aligners import HMM, labellers
from fairseq_align.apps.inputs import Pairs, link_file
from fairseq_align.errors import UsageError
from fairseq_align.links.link import FunctionWords
from fairseq_align.links.reader import LinkFile
from fairseq_align.model import Model, PathName
from fairseq_align.storage.loading import names_a_pretrained_model, translator_named
from fairseq_align.text.results import Alignment
from fairseq_align.training.config import NO_LABELS, OWN_LABELS, DataConfig, Gold, TrainingConfig
from fairseq_align.training.labelling import LabellingJob
from fairseq_align.training.prepare import prepare_folder
from fairseq_align.training.train import run_training
from fairseq_align.training.vocabulary import choose_vocabulary

Links = PathName | LinkFile


def train(
    pairs: Pairs,
    out: PathName | None = None,
    *,
    networks: bool = True,
    minutes: float | None = None,
    encoder: PathName | bool | None = None,
    start_from: PathName | None = None,
    fine_tune: bool = False,
    train_gold: tuple[Pairs, Links] | None = None,
    gold: tuple[Pairs, Links] | None = None,
    languages: tuple[str | None, str | None] | None = None,
    tokenize: bool | None = None,
    markup: bool | None = None,
    device: str | None = None,
    labels: Links = HMM,
    valid: Pairs | None = None,
    preset: str | None = None,
    vocab_size: int | None = None,
    choose_by_gold: bool = False,
    fairseq_flags: Sequence[str] = (),
) -> Model:
    """Train a model on sentence pairs, and return it.

    Args:
        pairs: (source, target) tuples of strings or of token lists, or the result of `read_pairs`.
        out: the model folder to make. The links of the pairs go to ``OUT.links``. A model without
            networks needs none, and can be saved later.
        networks: False trains only the HMM, which is quick, but the model cannot translate.
        minutes: the wall time. By default, networks train until they stop improving, and an encoder
            links every pair. With a limit, its student links those that it has no time for.
        encoder: the hub name or the folder of a pretrained encoder to add, or True for LaBSE.
        start_from: a model folder to continue from, or ``"hf:NAME"`` for a pretrained translator.
            A pretrained encoder here is like `encoder`.
        fine_tune: also train that translator. By default, its translations do not change.
        train_gold: pairs and a file of their gold links. The model learns their annotation style.
        gold: development pairs and a file of their links. They choose the model's threshold,
            and its default for `function_words`.
        languages: their names, such as ``("en", "fr")``.
        tokenize, markup: as in `Model.align`.
        device: where to run, such as ``"cpu"`` or ``"cuda:1"``. By default, a GPU if there is one.
        labels: the links that the networks learn from: an aligner's name, or a file.
        valid, preset, vocab_size, choose_by_gold: as the options of ``fairseq-align train``.
        fairseq_flags: more arguments for ``fairseq-train``.

    Raises:
        InputError: if `out` is taken, or the pairs cannot be trained on.
    """
    translator = None if start_from is None else translator_named(os.fspath(start_from))
    if translator:
        start_from = None
    elif start_from is not None and names_a_pretrained_model(os.fspath(start_from)):
        if encoder is not None:
            raise UsageError(
                f"{start_from} is an encoder itself, so drop --encoder or --no-encoder"
            )
        encoder, start_from = start_from, None
    data = DataConfig(
        pairs,
        languages or (None, None),
        tokenize,
        markup,
        _labels(labels),
        _encoder(encoder),
        device,
        _gold(train_gold),
        valid,
    )
    config = TrainingConfig(
        data,
        None if out is None else Path(out),
        networks,
        minutes,
        preset,
        vocab_size,
        _gold(gold),
        choose_by_gold,
        None if start_from is None else Path(start_from),
        list(fairseq_flags),
        translator,
        fine_tune,
    )
    return run_training(config)


def label(
    pairs: Pairs,
    *,
    aligner: str = HMM,
    encoder: PathName | bool | None = None,
    symmetrize: str | None = None,
    threshold: float | None = None,
    tokenize: bool | None = None,
    markup: bool | None = None,
    device: str | None = None,
    function_words: FunctionWords = "attach",
    minutes: float | None = None,
) -> Iterator[Alignment]:
    """Train on the pairs and yield their links, without saving a model.

    Args:
        aligner: "hmm", "encoder", "eflomal" or "ibm4".
        encoder, minutes, device: as in `train`. The other arguments are as in `Model.align`.
    """
    if aligner not in labellers():
        raise UsageError(f"there is no aligner {aligner!r}. Choose from {', '.join(labellers())}")
    data = DataConfig(pairs, (None, None), tokenize, markup, aligner, _encoder(encoder), device)
    return LabellingJob(data, symmetrize, threshold, {}, function_words, minutes).alignments()


def prepare(
    pairs: Pairs,
    out: PathName,
    *,
    valid: Pairs | None = None,
    test: Pairs | None = None,
    labels: Links = HMM,
    valid_labels: Links | None = None,
    train_gold: tuple[Pairs, Links] | None = None,
    encoder: PathName | bool | None = None,
    languages: tuple[str | None, str | None] | None = None,
    tokenize: bool | None = None,
    markup: bool | None = None,
    device: str | None = None,
    vocab_size: int | None = None,
    sentencepiece_model: PathName | None = None,
    bpe_codes: PathName | None = None,
    dictionaries: Sequence[PathName] = (),
    hf_model: PathName | None = None,
    minutes: float | None = None,
) -> None:
    """Write a data folder for ``fairseq-train``. Most arguments are as in `train`.

    Args:
        test: pairs for ``fairseq-generate``.
        valid_labels: a file of word links for `valid`.
        sentencepiece_model, bpe_codes: an existing translator's subwords.
        dictionaries: its source dictionary, and its target dictionary if that differs.
        hf_model: the hub name or the folder of a translator from transformers, in place of those.
    """
    data = DataConfig(
        pairs,
        languages or (None, None),
        tokenize,
        markup,
        _labels(labels),
        _encoder(encoder),
        device,
        _gold(train_gold),
        valid,
        None if valid_labels is None else link_file(valid_labels),
        test,
    )
    vocabulary = choose_vocabulary(
        vocab_size, sentencepiece_model, bpe_codes, dictionaries, hf_model
    )
    prepare_folder(data, Path(out), vocabulary, minutes)


def _labels(labels: Links) -> str | LinkFile:
    names = [*labellers(), OWN_LABELS, NO_LABELS]
    if isinstance(labels, str) and labels in names:
        return labels
    file = link_file(labels)
    if file.file.path != "-" and not os.path.exists(file.file.path):
        raise UsageError(f"--labels {file} is not a file, nor one of: {', '.join(names)}")
    return file


def _encoder(encoder: PathName | bool | None) -> str | bool | None:
    return os.fspath(encoder) if isinstance(encoder, os.PathLike) else encoder


def _gold(gold: tuple[Pairs, Links] | None) -> Gold | None:
    return None if gold is None else (gold[0], link_file(gold[1]))
