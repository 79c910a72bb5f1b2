"""Opening a model folder, or bare checkpoints."""

import logging
import os
from pathlib import Path

from fairseq_align.devices import choose_device
from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.generation.exported import ExportedSearch
from fairseq_align.generation.forced import ForcedAligner, Reach
from fairseq_align.links.choice import USUAL, HeadChoice
from fairseq_align.links.confidence import VOTE
from fairseq_align.links.symmetrize import DEFAULT_METHOD
from fairseq_align.pipeline.checkpoints import load_network
from fairseq_align.pipeline.engine import Engine
from fairseq_align.pipeline.folder import DIRECTIONS, EXPORTS, Manifest
from fairseq_align.pipeline.model import Model
from fairseq_align.text.merge_codes import MergeCodes
from fairseq_align.text.preparation import text_settings
from fairseq_align.text.subwords import FILE_NAME, Splitter, Subwords
from fairseq_align.voting.vote import Vote

logger = logging.getLogger(__name__)


def load(
    path: str | os.PathLike[str],
    *,
    device: str | None = None,
    network_only: bool = False,
    encoder: str | os.PathLike[str] | None = None,
) -> Model:
    """Open a model folder.

    Args:
        device: where to run, such as ``"cpu"`` or ``"cuda:1"``. By default, a GPU if there is one.
        network_only: leave the folder's statistical model out of the vote on links.
        encoder: the hub name or folder of a multilingual encoder, to give it a say too.

    Raises:
        InputError: if the folder is missing, damaged or from a later version.
    """
    engine = load_folder(Path(path), device, network_only=network_only)
    return Model(engine.with_encoder(None if encoder is None else os.fspath(encoder), device))


def load_folder(
    folder: Path,
    device: str | None,
    tokenize: bool = False,
    choice: HeadChoice = USUAL,
    network_only: bool = False,
) -> Engine:
    manifest = Manifest.load(folder)
    device = choose_device(device)
    aligners = {}
    for direction in DIRECTIONS:
        files = [folder / entry.file for entry in manifest.networks if entry.direction == direction]
        if files:
            models = [load_network(file, folder, device, ours_only=True).model for file in files]
            aligners[direction] = ForcedAligner(
                models, Reach(manifest.longest, manifest.window), choice
            )
    subwords = Subwords.load(folder / FILE_NAME)
    languages = manifest.source_lang, manifest.target_lang
    # Whoever chooses heads wants to see their links, and not those of other voices.
    method = DEFAULT_METHOD if manifest.join == VOTE and choice != USUAL else manifest.join
    network_only = network_only or choice != USUAL
    vote = Vote.load(folder, manifest.trust) if manifest.hmm and not network_only else Vote()
    searches = {
        name: ExportedSearch(folder / EXPORTS[name], aligner.device, aligner.max_tokens)
        for name, aligner in aligners.items()
        if manifest.exported
    }
    tokenize = tokenize or manifest.tokenize
    return Engine(aligners, subwords, tokenize, languages, method, vote, searches)


def load_checkpoints(
    paths: list[Path],
    data: Path | None,
    sentencepiece_model: Path | None,
    device: str | None,
    tokenize: bool,
    lone_direction: str = "forward",
    choice: HeadChoice = USUAL,
    codes: TextFile | None = None,
) -> Engine:
    """Checkpoints with the languages of the first form the forward ensemble; others, the reverse.

    Args:
        lone_direction: what the checkpoints are if they all have the same direction.
    """
    networks = [load_network(path, data, choose_device(device)) for path in paths]
    languages = networks[0].languages
    for path, network in zip(paths, networks, strict=True):
        if sorted(network.languages) != sorted(languages):
            pairs = "-".join(network.languages), "-".join(languages)
            raise InputError(f"{path} translates {pairs[0]}, but {paths[0]} translates {pairs[1]}")
    forward = [network.model for network in networks if network.languages == languages]
    reverse = [network.model for network in networks if network.languages != languages]
    groups = {"forward": forward, "reverse": reverse} if reverse else {lone_direction: forward}

    subwords: Splitter | None
    subwords, tokenized = text_settings(networks[0].data, sentencepiece_model)
    subwords = MergeCodes(codes) if codes else subwords
    if subwords is None:
        logger.warning(
            f"{networks[0].data} has no {FILE_NAME}, so each word is taken as one token of the "
            "dictionary. If the model has subwords, pass --sentencepiece-model or --bpe-codes"
        )
    aligners = {
        direction: ForcedAligner(models, choice=choice) for direction, models in groups.items()
    }
    languages = languages if "forward" in groups else languages[::-1]
    return Engine(aligners, subwords, tokenize or tokenized, languages)
