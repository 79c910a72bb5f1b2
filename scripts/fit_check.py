"""Fit the two small networks with which `check` judges how well the words of a pair match.

The good pairs come from the Debian packages in `PACKAGES` and from the corpora in `TEXTS`, whose
folders DATA holds. They are spoiled to make the faults. No gold links are read. The catalogues and
the scores of their words are kept in WORK, so that a second run takes seconds.
"""

import json
import pickle
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from corpora import CORPORA, FINNISH
from planted_faults import debian_catalogues, first_half, write_samples

import fairseq_align
from fairseq_align.aligners import HMM
from fairseq_align.apps.checker import split_side
from fairseq_align.apps.checking import ADDITION, MISMATCH, OMISSION
from fairseq_align.apps.inputs import PairInput
from fairseq_align.apps.judging import score_words
from fairseq_align.apps.match_features import Message, ScoredSide, features
from fairseq_align.apps.match_model import FAULTS, FITTED, LENGTHS, MatchModel
from fairseq_align.apps.messages import branch_pairs
from fairseq_align.text.splitting import Splitting
from fairseq_align.text.units import marked

# The weights ship with the package, so text that is only for research must not be listed here.
PACKAGES = {
    "apt": "apt",
    "audacious-plugins": "audacious-plugins-data",
    "coreutils": "coreutils",
    "evince": "evince-common",
    "gnupg2": "gnupg-l10n",
    "gtk30": "libgtk-3-common",
    "nautilus": "nautilus-data",
    "tar": "tar",
}
LANGUAGES = "ar", "de", "fr", "ja", "ko", "ru", "sv", "zh_CN"
TEXTS = {"swedish": CORPORA["swedish"], "greek": CORPORA["greek"], "finnish": FINNISH}

GOOD = "good"
UNITS, DECAY, STEPS, FOLDS = 16, 0.0015, 300, 4
# The share of good pairs that may be flagged, at each of `LENGTHS`.
FALSE_ALARMS = {"encoder": (0.04, 0.025, 0.015, 0.015), "hmm": (0.08, 0.06, 0.06, 0.05)}
LONGEST = 500  # characters; longer pairs would only cost time

Pair = tuple[str, str, str]  # the source, the target and their message format


class Example(NamedTuple):
    """A pair with scored words. `kind` is `GOOD` or its fault, and `origin` names its text."""

    kind: str
    origin: str
    source: ScoredSide
    target: ScoredSide


def shortened(text: str, random: Random) -> str | None:
    """Return half of a text. Some halves keep the last mark, or that alone would show the fault."""
    choice = random.random()
    if choice < 0.2:
        half = first_half(text[::-1])
        return half and half[::-1]
    half, last = first_half(text), text.rstrip()[-1]
    if half and choice < 0.45 and last in ".。!?:":
        return half + (" " if text.rstrip()[-2:-1] == " " else "") + last
    return half


def with_faults(pairs: list[Pair], random: Random) -> Iterator[tuple[str, Pair]]:
    """Yield each pair, and some spoiled copies of it, with their kinds."""
    for source, target, flags in pairs:
        yield GOOD, (source, target, flags)
        if random.random() < 0.5 and (half := shortened(target, random)):
            yield OMISSION, (source, half, flags)
        if random.random() < 0.2 and (half := shortened(source, random)):
            yield ADDITION, (half, target, flags)
        if random.random() < 0.5 and (other := random.choice(pairs)[1]) != target:
            yield MISMATCH, (source, other, flags)


def examples(model: fairseq_align.Model, origin: str, pairs: list[Pair]) -> list[Example]:
    """Spoil the pairs, and score their words as `check` does."""
    ensemble, splitting = model.ensemble, Splitting(None, model.manifest.unspaced)
    if ensemble.hmm:
        ensemble = ensemble.adding({HMM: ensemble.hmm.without_own_counts()})
    pairs = [p for p in pairs if all(0 < len(side.strip()) < LONGEST for side in p[:2])]
    kinds, messages = [], []
    for kind, pair in with_faults(pairs, Random(origin)):
        branch = next(branch_pairs(*pair))
        source = Message(split_side(branch.source, splitting, 0), branch.source_text)
        target = Message(split_side(branch.target, splitting, 1), branch.target_text)
        if source.sentence and target.sentence and source.text.split() != target.text.split():
            kinds.append(kind)
            messages.append((source, target))
    _, scored = score_words(ensemble, model.symmetrization(), messages)
    return [Example(kind, origin, *sides) for kind, sides in zip(kinds, scored, strict=True)]


def catalogue_pairs(path: Path) -> list[Pair]:
    """Return the reviewed units of a PO file, without their tags."""
    units = PairInput(fairseq_align.read_pairs(path), reviewed_only=True).units() or []
    return [(*marked(u, "It is skipped").plain, u.message_format) for u in units if u.target]


def corpus_pairs(data: Path, name: str) -> list[Pair]:
    """Return the training pairs of one of `TEXTS`, in a random order."""
    pairs = [(source.text, target.text, "") for source, target in TEXTS[name].pairs(data, "train")]
    Random(name).shuffle(pairs)
    return pairs


def trained_hmm(pairs: list[Pair]) -> fairseq_align.Model:
    """Return a model without networks that was trained on these pairs."""
    lines = [(" ".join(source.split()), " ".join(target.split())) for source, target, _ in pairs]
    return fairseq_align.train(lines, networks=False, markup=False)


def remembered(path: Path, compute: Callable[[], list[Example]]) -> list[Example]:
    """Return the examples that an earlier run saved, or compute and save them."""
    if not path.exists():
        path.write_bytes(pickle.dumps([tuple(example) for example in compute()]))
    return [Example(*example) for example in pickle.loads(path.read_bytes())]


def encoder_examples(catalogues: Path, data: Path, work: Path) -> Iterator[Example]:
    """Yield examples from each catalogue, and from a corpus with longer sentences."""
    model = fairseq_align.load("labse")
    texts: dict[str, Callable[[], list[Pair]]] = {
        path.stem.removesuffix(".good"): partial(catalogue_pairs, path)
        for folder in sorted(catalogues.glob("*/"))
        for path in write_samples(folder, work, good=320, spoiled=0)[GOOD]
    }
    texts["swedish"] = lambda: corpus_pairs(data, "swedish")[:220]
    for origin, read in texts.items():
        yield from remembered(work / f"{origin}.encoder", lambda: examples(model, origin, read()))  # noqa: B023


def hmm_examples(catalogues: Path, data: Path, work: Path) -> Iterator[Example]:
    """Yield examples from HMMs on their own training text, and from one on another domain."""

    def of_corpus(name: str) -> list[Example]:
        pairs = corpus_pairs(data, name)
        model = trained_hmm(pairs)
        found = examples(model, name, pairs[:1000])
        for path in sorted(catalogues.glob("sv/*.po")) if name == "swedish" else ():
            found += examples(model, f"{name}.{path.stem}", catalogue_pairs(path)[:100])
        return found

    def of_language(folder: Path) -> list[Example]:
        pairs = [pair for path in sorted(folder.glob("*.po")) for pair in catalogue_pairs(path)]
        return examples(trained_hmm(pairs), folder.name, Random(folder.name).sample(pairs, 300))

    for name in TEXTS:
        yield from remembered(work / f"{name}.hmm", partial(of_corpus, name))
    for folder in sorted(catalogues.glob("*/")):
        yield from remembered(work / f"{folder.name}.hmm", partial(of_language, folder))


def fit(inputs: np.ndarray, kinds: np.ndarray) -> MatchModel:
    """Fit a network to ``(examples, features)``. Its limits are all 0."""
    torch.manual_seed(0)
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-3
    scaled = torch.from_numpy((inputs - mean) / spread).float()
    labels = torch.tensor([(GOOD, *FAULTS).index(kind) for kind in kinds.tolist()])
    hidden, output = torch.nn.Linear(len(mean), UNITS), torch.nn.Linear(UNITS, len(FAULTS))
    optimizer = torch.optim.Adam([*hidden.parameters(), *output.parameters()], lr=0.03)
    for _ in range(STEPS):
        logits = torch.nn.functional.pad(output(hidden(scaled).tanh()), (1, 0))
        penalty = hidden.weight.square().sum() + output.weight.square().sum()
        optimizer.zero_grad()
        (torch.nn.functional.cross_entropy(logits, labels) + DECAY / 2 * penalty).backward()
        optimizer.step()
    weights = hidden.weight.detach().numpy().T / spread[:, None]
    return MatchModel(
        np.vstack([weights, hidden.bias.detach().numpy() - mean @ weights]),
        np.vstack([output.weight.detach().numpy().T, output.bias.detach().numpy()]),
        np.zeros(len(LENGTHS), np.float32),
    )


def calibrated(found: list[Example], false_alarms: tuple[float, ...]) -> MatchModel:
    """Fit a network, and choose its limits on texts that were held out of the fit."""
    inputs = features([(example.source, example.target) for example in found])
    kinds = np.array([example.kind for example in found])
    texts = [example.origin.rpartition(".")[2] for example in found]  # a package in all languages
    folds = np.unique(texts, return_inverse=True)[1] % FOLDS
    log_odds = np.zeros(len(found))
    for fold in range(FOLDS):
        is_held = folds == fold
        logits = fit(inputs[~is_held], kinds[~is_held]).logits(inputs[is_held])
        log_odds[is_held] = np.logaddexp.reduce(logits, axis=1)
    nearest = np.abs(inputs[:, :1] - LENGTHS).argmin(1)
    limits = [
        np.quantile(log_odds[(nearest == n) & (kinds == GOOD)], 1 - share)
        for n, share in enumerate(false_alarms)
    ]
    return fit(inputs, kinds)._replace(limits=np.array(limits, np.float32))


def main() -> None:
    """Fit both networks, and write them into the package."""
    parser = ArgumentParser(description=__doc__)
    for name in ("data", "work"):
        parser.add_argument(name, type=Path, metavar=name.upper())
    args = parser.parse_args()
    catalogues = debian_catalogues(args.work / "fitted", PACKAGES, LANGUAGES)
    fitted = {}
    for name, collect in (("encoder", encoder_examples), ("hmm", hmm_examples)):
        found = list(collect(catalogues, args.data, args.work))
        model = calibrated(found, FALSE_ALARMS[name])
        fitted[name] = [array.astype(float).round(4).tolist() for array in model]
        print(f"{name}: fitted to {len(found):,} examples", flush=True)
    FITTED.write_text(json.dumps(fitted) + "\n")


if __name__ == "__main__":
    main()
