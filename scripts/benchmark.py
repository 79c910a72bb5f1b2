"""Time each of our commands beside its peers, in turns, and print medians and peak memory.

DATA holds train.en and train.fr, test.en, test.fr and test.gold, and full.en.xz and full.fr.xz.
MODEL is a folder that `fairseq-align train` made from the first two. Only networks need it.
Nothing else should run meanwhile. A peer that is not installed is skipped. To have them all, run
`pip install eflomal sil-thot systran-align simalign`.
"""

import json
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from itertools import chain, groupby, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from programs import line, measure, run, save

from fairseq_align.aligners import DEFAULT_ENCODER
from fairseq_align.files.reading import TextFile
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.score import score
from fairseq_align.links.symmetrize import DIRECTIONS, METHODS

PAIRS = {
    "small": 10_000,
    "base": 2000,
    "corpus": 100_000,
    "uses": 30_000,
    "translate": 2000,
    "encoder": 2000,
}
UPDATES = {"small": 60, "base": 9}
NETWORKS = {
    "small": "--encoder-embed-dim 128 --decoder-embed-dim 128 --encoder-ffn-embed-dim 512 "
    "--decoder-ffn-embed-dim 512 --encoder-layers 3 --decoder-layers 3 --alignment-layer 1 "
    "--encoder-attention-heads 4 --decoder-attention-heads 4 "
    "--encoder-normalize-before --decoder-normalize-before",
    "base": "--alignment-layer 4",
}
TRAINING = (
    "-s en -t fr --arch transformer_align --share-all-embeddings --full-context-alignment "
    "--load-alignments --criterion label_smoothed_cross_entropy_with_alignment --dropout 0.1 "
    "--label-smoothing 0.1 --optimizer adam --lr 1e-4 --max-tokens 1200 --num-workers 0 "
    "--distributed-world-size 1 --disable-validation --log-format json --log-interval 3"
)
# With its quickest method.
SIMALIGN = f"""import sys, simalign
peer = simalign.SentenceAligner({DEFAULT_ENCODER!r}, matching_methods="a", layer=6)
for source, target in zip(open(sys.argv[1]), open(sys.argv[2])):
    print(peer.get_word_aligns(source.split(), target.split()))
"""
# Each peer that learns from a corpus: its name in the table, and its module.
PEERS = {
    "eflomal": ("eflomal", "eflomal"),
    "thot": ("sil-thot's eflomal", "thot"),
    "fast_align": ("systran-align's fast_align", "systran_align"),
}
PLUGIN = "--user-dir fairseq_align"


class Run(NamedTuple):
    """A command. If its text ends with the test set, `links` are the files that it writes."""

    name: str
    command: str
    links: Sequence[Path] = ()


class Comparison(NamedTuple):
    """Each of `ours` is compared with each peer. If `by_tokens`, training's log says the speed."""

    ours: list[Run]
    peers: list[Run]
    by_tokens: bool = False


class Timing(NamedTuple):
    speed: float
    cpu_seconds: float
    megabytes: float


def timing(command: str, by_tokens: bool, log: Path) -> Timing:
    cost = measure(command, log)
    speed = 1 / cost.seconds
    if by_tokens:
        logged = (text for text in TextFile(str(log)) if "| train_inner |" in text)
        speed = median(float(json.loads(text[text.index("{") :])["wps"]) for text in logged)
    return Timing(speed, cost.cpu_seconds, cost.megabytes)


def is_installed(name: str, module: str) -> bool:
    if not find_spec(module):
        print(f"Skipping {name}, which is not installed", file=sys.stderr)
    return bool(find_spec(module))


def text(args: Namespace, size: str) -> list[Path]:
    """The start of the training text. The "corpus" ends with the test set, to give an AER."""
    count, paths = max(int(PAIRS[size] * args.scale), 20), []
    for end in ("en", "fr"):
        last = list(TextFile(str(args.data / f"test.{end}"))) if size == "corpus" else []
        first = islice(TextFile(str(args.data / f"train.{end}")), max(count - len(last), 0))
        paths.append(save(args.work / f"{size}.{end}", chain(first, last)))
    return paths


def data(args: Namespace, size: str) -> Path:
    """That text as both the training and the test set, in the model's subwords."""
    folder = args.work / f"{size}-{args.scale}"
    if not folder.exists():
        # Elsewhere, since a child's peak memory counts from that of this process.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(binarize, text(args, size), args.model, folder).result()
    return folder


def binarize(paths: list[Path], model: Path, folder: Path) -> None:
    from fairseq_align import prepare, read_pairs
    from fairseq_align.text.subwords import FILE_NAME

    pairs = read_pairs(*paths)
    prepare(pairs, folder, test=pairs, sentencepiece_model=model / FILE_NAME)


def generate(folder: Path, checkpoint: Path, *flags: object) -> str:
    shared = "-s en -t fr --max-tokens 3000 --num-workers 0 --remove-bpe sentencepiece --path"
    command = line("fairseq-generate", folder, shared, checkpoint, *flags)
    # The start-up hook would load the plugin for a checkpoint that was trained with it.
    return command if PLUGIN in flags else f"env FAIRSEQ_ALIGN_STOCK=1 {command}"


def with_int8(name: str, align: str) -> list[Run]:
    """Add ``--precision int8``, on a CPU where that changes anything."""
    asked = "from fairseq_align.runtime.matmul import has_quick_int8; print(has_quick_int8())"
    int8 = [Run(f"{name}, in int8", f"{align} --precision int8")]
    return [Run(name, align), *(int8 if run("python", "-c", asked) == ["True"] else [])]


def training(args: Namespace) -> Iterator[Comparison]:
    for size, network in NETWORKS.items():
        flags = data(args, size), TRAINING, network, "--no-save --max-update", UPDATES[size]
        ours, stock = line("fairseq-train", *flags, PLUGIN), line("fairseq-train", *flags)
        yield Comparison([Run(f"Training, {size}", ours)], [Run("stock", stock)], by_tokens=True)


def aligning(args: Namespace) -> Iterator[Comparison]:
    base = args.work / "base/checkpoint_last.pt"  # untrained weights take as long as any
    if not base.exists():
        flags = shlex.split(
            f"{TRAINING} {NETWORKS['base']} --max-update 1 --no-save-optimizer-state"
        )
        run("fairseq-train", data(args, "base"), *flags, "--save-dir", base.parent)
    for size, checkpoint in (("small", args.model / "forward.pt"), ("base", base)):
        folder = data(args, size)
        ours = line("fairseq-align", "align", checkpoint, *text(args, size), "--data", folder)
        stock = generate(folder, checkpoint, "--score-reference --print-alignment")
        yield Comparison(with_int8(f"Forced alignment, {size}", ours), [Run("stock", stock)])


def peers(args: Namespace, source: Path, target: Path, *, has_test_set: bool = True) -> list[Run]:
    """The chosen aligners that learn from the corpus, each in both directions."""
    runs = []
    for peer in args.peers:
        out = args.work / peer
        links = [out] if peer == "fast_align" else [Path(f"{out}.{name}") for name in DIRECTIONS]
        command = line("python", Path(__file__).with_name("peers.py"), peer, source, target, out)
        if peer == "eflomal":
            files = "-s", source, "-t", target, "-f", links[0], "-r", links[1]
            command = line("eflomal-align", "--overwrite", *files)
        runs.append(Run(PEERS[peer][0], command, links if has_test_set else ()))
    return runs


def scored(name: str, out: Path, *parts: object) -> Run:
    return Run(name, line("fairseq-align", *parts, "--out", out), [out])


def saved_hmm(args: Namespace) -> Path:
    saved = args.work / f"hmm-{args.scale}"
    if not saved.exists():
        run("fairseq-align", "train", *text(args, "corpus"), "--no-networks", "--out", saved)
    return saved


def label(args: Namespace) -> Iterator[Comparison]:
    both = text(args, "corpus")
    yield Comparison([scored("`label`", args.work / "label", "label", *both)], peers(args, *both))


def saved(args: Namespace) -> Iterator[Comparison]:
    both = text(args, "corpus")
    models = {"a saved HMM": saved_hmm(args)} | {path.name: path for path in args.also}
    ours = [
        scored(f"`align` with {name}", args.work / f"saved-{number}", "align", model, *both)
        for number, (name, model) in enumerate(models.items())
    ]
    yield Comparison(ours, peers(args, *both))


def networks(args: Namespace) -> Iterator[Comparison]:
    both = text(args, "corpus")
    ours = line("fairseq-align", "align --network-only", args.model, *both)
    yield Comparison(with_int8("`align --network-only`", ours), peers(args, *both))


def uses(args: Namespace) -> Iterator[Comparison]:
    model, both = saved_hmm(args), text(args, "uses")
    ours = [
        Run("`check`", line("fairseq-align", "check", model, *both)),
        Run("`lexicon`", line("fairseq-align", "lexicon", *both, model)),
    ]
    yield Comparison(ours, [Run("our `align`", line("fairseq-align", "align", model, *both))])


def whole(args: Namespace) -> Iterator[Comparison]:
    source, target = (
        save(args.work / f"full.{end}", TextFile(str(args.data / f"full.{end}.xz")))
        for end in ("en", "fr")
    )
    ours = line("fairseq-align", "label", source, target, "--out", args.work / "full.links")
    others = peers(args, source, target, has_test_set=False)
    yield Comparison([Run("`label`, the whole corpus", ours)], others)


def encoder(args: Namespace) -> Iterator[Comparison]:
    both = text(args, "encoder")
    peer = Run("SimAlign", line("python", "-c", shlex.quote(SIMALIGN), *both))
    ours = Run("The encoder", line("fairseq-align", "align labse", *both))
    yield Comparison([ours], [peer] if is_installed(peer.name, "simalign") else [])


def translating(args: Namespace) -> Iterator[Comparison]:
    both = data(args, "translate"), args.model / "forward.pt"
    without, ours = generate(*both, PLUGIN), []
    for name, full in (("causal", False), ("full context", True)):
        context = f"--model-overrides \"{{'full_context_alignment': {full}}}\""
        ours.append(
            Run(f"Translating with links, {name}", f"{without} --print-alignment {context}")
        )
    yield Comparison(ours, [Run("without links", without)])


def exported(args: Namespace) -> Iterator[Comparison]:
    ours, source = [], text(args, "small")[0]
    for precision in ("float32", "int8"):
        folder = args.work / precision
        if not folder.exists():
            run("fairseq-align", "export", args.model, "--precision", precision, "--out", folder)
        name = f"`translate`, exported as {precision}"
        ours.append(Run(name, line("fairseq-align", "translate", folder, source)))
    stock = generate(data(args, "small"), args.model / "forward.pt")
    yield Comparison(ours, [Run("stock", stock)])


def error_rate(files: Sequence[Path], test_set: Path) -> float:
    """The AER of the last lines. Two directions are symmetrized as is best on these very lines."""
    gold = list(LinkFile(TextFile(str(test_set)), base=0))
    ends = [save(Path(f"{file}.test"), deque(TextFile(str(file)), len(gold))) for file in files]
    sides = [LinkFile(TextFile(str(end)), base=0) for end in ends]
    methods = METHODS.values() if len(files) == 2 else [frozenset]
    found = (
        [PairLinks(method(*(each.all for each in both))) for both in zip(*sides, strict=True)]
        for method in methods
    )
    return min(score(zip(links, gold, strict=True)).aer for links in found)


def report(comparison: Comparison, args: Namespace) -> None:
    runs, log = comparison.ours + comparison.peers, args.work / "last.log"
    turns = [
        [timing(each.command, comparison.by_tokens, log) for each in runs]
        for _ in range(args.repeats)
    ]
    results, cells = {}, {}
    for each, timings in zip(runs, zip(*turns, strict=True), strict=True):
        speeds, cpu_seconds, megabytes = zip(*timings, strict=True)
        results[each.name] = result = Timing(median(speeds), median(cpu_seconds), max(megabytes))
        seconds = f"{1 / result.speed:.2f} s ({result.cpu_seconds:.1f} s of CPU)"
        shown = [f"{result.speed:,.0f} tokens/s" if comparison.by_tokens else seconds]
        shown.append(f"{result.megabytes:,.0f} MB")
        if each.links:
            shown.append(f"AER {error_rate(each.links, args.data / 'test.gold'):.1f}")
        cells[each.name] = ", ".join(shown)
    for ours in (each.name for each in comparison.ours):
        for peer in (each.name for each in comparison.peers):
            ratio = results[ours].speed / results[peer].speed
            print(f"| {ours} | {peer} | {cells[ours]} | {cells[peer]} | {ratio:.2f}x |", flush=True)
        if not comparison.peers:
            print(f"| {ours} | | {cells[ours]} | | |", flush=True)


def joined(comparisons: Iterator[Comparison]) -> Iterator[Comparison]:
    """Join neighbours that have the same peers, so that those run only once in each turn."""
    for (others, by_tokens), group in groupby(comparisons, lambda each: each[1:]):
        yield Comparison([ours for each in group for ours in each.ours], others, by_tokens)


if __name__ == "__main__":
    every: list[Callable[[Namespace], Iterator[Comparison]]]
    every = [
        training,
        aligning,
        label,
        saved,
        networks,
        uses,
        encoder,
        translating,
        exported,
        whole,
    ]
    parts = {part.__name__: part for part in every}
    parser = ArgumentParser(description=__doc__)
    for name in ("data", "model", "work"):
        parser.add_argument(name, type=Path, metavar=name.upper())
    parser.add_argument(
        "--only",
        nargs="+",
        choices=parts,
        default=list(parts),
        help="saved is `align` with a saved HMM, and uses is `check` and `lexicon`",
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--also", nargs="+", type=Path, default=[], help="more models for saved")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="a share of the usual text")
    options = parser.parse_args()
    options.peers = [peer for peer in options.peers if is_installed(*PEERS[peer])]
    options.work.mkdir(parents=True, exist_ok=True)
    print("| Work | Compared with | Ours | The other | Our speed |\n|---|---|---|---|---|")
    chosen = (part for name, part in parts.items() if name in options.only)
    for comparison in joined(chain.from_iterable(part(options) for part in chosen)):
        report(comparison, options)
