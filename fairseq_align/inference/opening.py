"""Opening the networks of a model folder, or bare checkpoints."""

import logging
from pathlib import Path

from fairseq_align.aligners import NETWORKS
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.nmt.checkpoints import load_network
from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.aligners.nmt.saved_task import RequestedLanguages
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.generation.exported import ExportedSearch
from fairseq_align.generation.forced import ForcedAligner, WindowLimits
from fairseq_align.inference.engine import Engine
from fairseq_align.inference.manifest import EXPORTS, NetworksEntry
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.links.symmetrize import DIRECTIONS
from fairseq_align.runtime.devices import choose_device
from fairseq_align.text.merge_codes import MergeCodes
from fairseq_align.text.preparation import text_settings
from fairseq_align.text.subwords import FILE_NAME, Subwords

logger = logging.getLogger(__name__)


def folder_networks(
    folder: Path, entry: NetworksEntry, device: str | None, choice: HeadChoice
) -> Networks:
    """Load the networks that a manifest lists."""
    device = choose_device(device)
    aligners, unlearned = {}, set()
    for direction in DIRECTIONS:
        files = [folder / c.file for c in entry.checkpoints if c.direction == direction]
        if files:
            networks = [load_network(file, folder, device, ours_only=True) for file in files]
            reach = WindowLimits(entry.longest, entry.window)
            aligners[direction] = ForcedAligner([n.model for n in networks], reach, choice)
            if not any(network.has_learned for network in networks):
                unlearned.add(direction)
    searches = {
        name: ExportedSearch(folder / EXPORTS[name], aligner.device, aligner.max_tokens)
        for name, aligner in aligners.items()
        if entry.exported
    }
    return Networks(aligners, Subwords.load(folder / FILE_NAME), searches, unlearned)


def load_checkpoints(
    paths: list[Path],
    data: Path | None,
    sentencepiece_model: Path | None,
    device: str | None,
    tokenize: bool,
    lone_direction: str = "forward",
    choice: HeadChoice = DEFAULT_HEADS,
    codes: TextFile | None = None,
    wanted: RequestedLanguages | None = None,
) -> Engine:
    """Checkpoints with the languages of the first are the forward direction; others, the reverse.

    Args:
        lone_direction: what the checkpoints are if they all have the same direction.
        wanted: the languages of the text, as far as they are known.
    """
    wanted, device = wanted or RequestedLanguages(), choose_device(device)
    networks = [load_network(path, data, device, wanted=wanted) for path in paths]
    languages = next(iter(networks[0].frames))
    for path, network in zip(paths, networks, strict=True):
        if sorted(own := next(iter(network.frames))) != sorted(languages):
            pairs = "-".join(own), "-".join(languages)
            raise InputError(f"{path} translates {pairs[0]}, but {paths[0]} translates {pairs[1]}")
    if not any(languages[::-1] in n.frames for n in networks) or languages == languages[::-1]:
        is_reverse = lone_direction == "reverse" or wanted.named == languages[::-1]
        directions = {"reverse" if is_reverse else "forward": languages}
    else:
        languages = wanted.named if wanted.named == languages[::-1] else languages
        directions = {"forward": languages, "reverse": languages[::-1]}
    groups = {name: [n for n in networks if pair in n.frames] for name, pair in directions.items()}

    subwords, tokenized = text_settings(networks[0].data, sentencepiece_model)
    subwords = MergeCodes(codes) if codes else subwords
    if subwords is None:
        logger.warning(
            f"{networks[0].data} has no {FILE_NAME}, so each word is taken as one token of the "
            "dictionary. If the model has subwords, pass --sentencepiece-model or --bpe-codes"
        )
    aligners = {
        name: ForcedAligner(
            [n.model for n in group], None, choice, group[0].frames[directions[name]]
        )
        for name, group in groups.items()
    }
    unlearned = {name for name, group in groups.items() if not any(n.has_learned for n in group)}
    languages = languages if "forward" in groups else languages[::-1]
    if wanted.named not in (None, languages):
        pairs = "-".join(languages), "-".join(wanted.named or ())
        raise UsageError(f"{paths[0]} is read here as {pairs[0]}, so it cannot serve {pairs[1]}")
    ensemble = Ensemble({NETWORKS: Networks(aligners, subwords, unlearned=unlearned)})
    return Engine(str(paths[0]), ensemble, tokenize or tokenized, languages)
