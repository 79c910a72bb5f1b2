"""Loading the networks of a model folder or of bare checkpoints, and putting them in a folder."""

from pathlib import Path

from fairseq_align.aligners import NETWORKS
from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.defaults import NETWORKS_ALONE
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.nmt.checkpoints import load_network, save_average
from fairseq_align.aligners.nmt.networks import Networks
from fairseq_align.aligners.nmt.saved_task import RequestedLanguages
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.reading import TextFile
from fairseq_align.generation.exported import ExportedSearch
from fairseq_align.generation.forced import ForcedAligner, WindowLimits
from fairseq_align.generation.frame import Frame
from fairseq_align.links.choice import DEFAULT_HEADS, HeadChoice
from fairseq_align.links.symmetrize import DIRECTIONS
from fairseq_align.models.hf.model import HfAlignModel
from fairseq_align.models.hf.subwords import HfSubwords
from fairseq_align.runtime.devices import choose_device
from fairseq_align.storage.export import export_networks, family_of, require_exportable
from fairseq_align.storage.folder import Folder
from fairseq_align.storage.manifest import EXPORTS, CheckpointEntry, Manifest, NetworksEntry
from fairseq_align.storage.options import LoadOptions
from fairseq_align.storage.translators import store_translator
from fairseq_align.text.merge_codes import MergeCodes
from fairseq_align.text.preparation import dictionary_path, text_settings
from fairseq_align.text.subwords import FILE_NAME, Subwords

_PRESET_OF_CHECKPOINTS = "small"  # only `train --from` reads it


def folder_networks(
    folder: Folder, device: str | None, heads: HeadChoice = DEFAULT_HEADS
) -> Networks:
    """Load the networks that a folder's manifest lists."""
    entry, path, device = folder.manifest.components.networks, folder.path, choose_device(device)
    assert entry
    limits = WindowLimits(entry.longest, entry.window)
    if translator := folder.translator():
        file = path / entry.checkpoints[0].file
        network = load_network(file, path, device, ours_only=True, translator=translator)
        return Networks.of_pretrained(network.model, heads, limits, [file])
    aligners, files, unlearned = {}, {}, set()
    for direction in DIRECTIONS:
        if paths := [path / c.file for c in entry.checkpoints if c.direction == direction]:
            networks = [load_network(file, path, device, ours_only=True) for file in paths]
            aligners[direction] = ForcedAligner([n.model for n in networks], limits, heads)
            files[direction] = paths
            if not any(network.has_learned for network in networks):
                unlearned.add(direction)
    searches = {
        name: ExportedSearch(path / EXPORTS[name], aligner.device, aligner.max_tokens)
        for name, aligner in aligners.items()
        if entry.exported
    }
    return Networks(aligners, Subwords.load(path / FILE_NAME), files, searches, unlearned)


def load_checkpoints(paths: list[Path], options: LoadOptions) -> tuple[Manifest, Ensemble]:
    """Load bare checkpoints. Those with the languages of the first are the forward direction."""
    named, device = options.languages, choose_device(options.device)
    requested = RequestedLanguages(named, options.text_languages)
    networks = {p: load_network(p, options.data, device, requested=requested) for p in paths}
    first = networks[paths[0]]
    languages = next(iter(first.frames))
    if any(isinstance(network.model, HfAlignModel) for network in networks.values()):
        if paths[1:] or named not in (None, languages):
            raise UsageError(
                "give the checkpoint of a pretrained translator alone, and without --source-lang"
            )
        found = Networks.of_pretrained(first.model, options.heads, files=paths)
        return _alone(found, languages, text_settings(first.data)[1])
    for path, network in networks.items():
        if sorted(own := next(iter(network.frames))) != sorted(languages):
            pairs = "-".join(own), "-".join(languages)
            raise InputError(f"{path} translates {pairs[0]}, but {paths[0]} translates {pairs[1]}")
    has_reverse = any(languages[::-1] in network.frames for network in networks.values())
    if has_reverse and languages != languages[::-1]:
        languages = named if named == languages[::-1] else languages
        directions = {"forward": languages, "reverse": languages[::-1]}
    elif options.reverse or named == languages[::-1]:
        directions, languages = {"reverse": languages}, languages[::-1]
    else:
        directions = {"forward": languages}
    if named not in (None, languages):
        pairs = "-".join(languages), "-".join(named or ())
        raise UsageError(f"{paths[0]} is read here as {pairs[0]}, so it cannot serve {pairs[1]}")

    aligners, files, unlearned = {}, {}, set()
    for name, pair in directions.items():
        files[name] = [path for path in paths if pair in networks[path].frames]
        group = [networks[path] for path in files[name]]
        models = [network.model for network in group]
        aligners[name] = ForcedAligner(models, None, options.heads, group[0].frames[pair])
        if not any(network.has_learned for network in group):
            unlearned.add(name)
    subwords, tokenize = text_settings(first.data, options.sentencepiece_model)
    if options.bpe_codes:
        subwords = MergeCodes(TextFile(str(options.bpe_codes)))
    return _alone(Networks(aligners, subwords, files, unlearned=unlearned), languages, tokenize)


def _alone(
    networks: Networks, languages: tuple[str, str], tokenize: bool
) -> tuple[Manifest, Ensemble]:
    classifier = LinkClassifier.of(NETWORKS_ALONE.classifier)
    ensemble = Ensemble({NETWORKS: networks}, classifier=classifier)
    return Manifest(source_lang=languages[0], target_lang=languages[1], tokenize=tokenize), ensemble


def write_networks(
    networks: Networks,
    origin: Folder | None,
    languages: tuple[str, str],
    path: Path,
    export_precision: str | None,
) -> NetworksEntry:
    """Write networks into the new model folder `path`.

    Args:
        origin: the model folder that they were loaded from, or None for bare checkpoints.
        export_precision: also write CTranslate2's copy, with weights of this type.
    """
    if export_precision:
        require_exportable(networks)
    entry = origin.copy_networks(path) if origin else _write_checkpoints(networks, languages, path)
    return export_networks(path, entry, languages, export_precision) if export_precision else entry


def _write_checkpoints(networks: Networks, languages: tuple[str, str], path: Path) -> NetworksEntry:
    if not networks.files:
        raise UsageError(
            "this translator has learned no links, so there is nothing to save. "
            "Use `fairseq-align train SRC TGT --from hf:NAME`"
        )
    if not isinstance(networks.subwords, Subwords | HfSubwords):
        raise UsageError("a model folder needs its subwords. Pass --sentencepiece-model")
    networks.subwords.save(path)
    entries = []
    for direction, (file, *others) in networks.files.items():
        aligner = networks.directions[direction]
        model = aligner.models[0]
        if others:
            raise UsageError("a model folder has no ensembles. Give one checkpoint a direction")
        if aligner.frame != Frame.plain(aligner.target_dictionary):
            raise UsageError(f"a model folder has no language tokens. Use {file} as it is")
        if family_of(model) is None:
            raise UsageError(
                f"a model folder holds only our own architectures. Use {file} as it is"
            )
        own = languages[::-1] if direction == "reverse" else languages
        aligner.source_dictionary.save(str(dictionary_path(path, own[0])))
        aligner.target_dictionary.save(str(dictionary_path(path, own[1])))
        save_average([file], path / f"{direction}.pt", own)
        entries.append(CheckpointEntry.of(f"{direction}.pt", direction, model.args))
    classifier = list(NETWORKS_ALONE.classifier)
    translator = None
    if networks.pretrained:
        translator = store_translator(path / entries[0].file, networks.pretrained.files.spec)
    return NetworksEntry(
        _PRESET_OF_CHECKPOINTS, *aligner.reach, entries, classifier, translator=translator
    )
