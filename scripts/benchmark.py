"""Time each of our commands beside its peer, in turns, and print medians and peak memory.

DATA holds train.en and train.fr, and full.en.xz and full.fr.xz.
MODEL is a folder that `fairseq-align train` made from the first two.
Nothing else should run meanwhile. The encoder's peer needs `pip install simalign`.
"""

import json
import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from programs import line, measure, run, save

from fairseq_align.aligners import DEFAULT_ENCODER
from fairseq_align.files.reading import TextFile

PAIRS = {"small": 10_000, "base": 2000, "corpus": 100_000, "translate": 2000, "encoder": 2000}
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
PLUGIN = "--user-dir fairseq_align"


class Comparison(NamedTuple):
    """Our commands by name, and the peer's. If `by_tokens`, training's own log says the speed."""

    ours: dict[str, str]
    peer: str
    by_tokens: bool = False


class Timing(NamedTuple):
    speed: float
    megabytes: float


def timing(command: str, by_tokens: bool, log: Path) -> Timing:
    cost = measure(command, log)
    speed = 1 / cost.seconds
    if by_tokens:
        logged = (text for text in TextFile(str(log)) if "| train_inner |" in text)
        speed = median(float(json.loads(text[text.index("{") :])["wps"]) for text in logged)
    return Timing(speed, cost.megabytes)


def text(args: Namespace, size: str) -> list[Path]:
    count = max(int(PAIRS[size] * args.scale), 20)
    return [
        save(args.work / f"{size}.{end}", islice(TextFile(str(args.data / f"train.{end}")), count))
        for end in ("en", "fr")
    ]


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


def with_int8(name: str, align: str) -> dict[str, str]:
    """Add ``--precision int8``, on a CPU where that changes anything."""
    asked = "from fairseq_align.runtime.matmul import has_quick_int8; print(has_quick_int8())"
    int8 = {f"{name}, ours in int8": f"{align} --precision int8"}
    return {name: align} | (int8 if run("python", "-c", asked) == ["True"] else {})


def training(args: Namespace) -> Iterator[Comparison]:
    for size, network in NETWORKS.items():
        flags = data(args, size), TRAINING, network, "--no-save --max-update", UPDATES[size]
        ours, stock = line("fairseq-train", *flags, PLUGIN), line("fairseq-train", *flags)
        yield Comparison({f"Training, {size}: stock": ours}, stock, by_tokens=True)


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
        yield Comparison(with_int8(f"Forced alignment, {size}: stock", ours), stock)


def corpus(args: Namespace) -> Iterator[Comparison]:
    source, target = text(args, "corpus")
    ours = line("fairseq-align", "align --network-only", args.model, source, target)
    yield Comparison(
        with_int8("`align --network-only`: eflomal", ours), eflomal(args, source, target)
    )


def eflomal(args: Namespace, source: Path, target: Path) -> str:
    links = "-f", args.work / "forward", "-r", args.work / "reverse"
    return line("eflomal-align", "--overwrite -s", source, "-t", target, *links)


def hmm(args: Namespace) -> Iterator[Comparison]:
    both, saved = text(args, "corpus"), args.work / f"hmm-{args.scale}"
    if not saved.exists():
        run("fairseq-align", "train", *both, "--no-networks", "--out", saved)
    ours = {
        "`label`: eflomal": line("fairseq-align", "label", *both),
        "`align` with a saved HMM: eflomal": line("fairseq-align", "align", saved, *both),
    }
    yield Comparison(ours, eflomal(args, *both))


def whole(args: Namespace) -> Iterator[Comparison]:
    both = [
        save(args.work / f"full.{end}", TextFile(str(args.data / f"full.{end}.xz")))
        for end in ("en", "fr")
    ]
    ours = line("fairseq-align", "label", *both, "--out", args.work / "full.links")
    yield Comparison({"`label`, the whole corpus: eflomal": ours}, eflomal(args, *both))


def encoder(args: Namespace) -> Iterator[Comparison]:
    both = text(args, "encoder")
    peer = line("python", "-c", shlex.quote(SIMALIGN), *both)
    yield Comparison({"The encoder: SimAlign": line("fairseq-align", "align labse", *both)}, peer)


def translating(args: Namespace) -> Iterator[Comparison]:
    both = data(args, "translate"), args.model / "forward.pt"
    without, ours = generate(*both, PLUGIN), {}
    for name, full in (("causal", False), ("full context", True)):
        context = f"--model-overrides \"{{'full_context_alignment': {full}}}\""
        ours[f"Translating with links, {name}: without"] = f"{without} --print-alignment {context}"
    yield Comparison(ours, without)


def exported(args: Namespace) -> Iterator[Comparison]:
    ours, source = {}, text(args, "small")[0]
    for precision in ("float32", "int8"):
        folder = args.work / precision
        if not folder.exists():
            run("fairseq-align", "export", args.model, "--precision", precision, "--out", folder)
        name = f"`translate`, exported as {precision}: stock"
        ours[name] = line("fairseq-align", "translate", folder, source)
    yield Comparison(ours, generate(data(args, "small"), args.model / "forward.pt"))


def report(comparison: Comparison, args: Namespace) -> None:
    log = args.work / "last.log"
    turns = [
        [
            timing(command, comparison.by_tokens, log)
            for command in (*comparison.ours.values(), comparison.peer)
        ]
        for _ in range(args.repeats)
    ]
    *ours, peer = (
        Timing(median(each.speed for each in timings), max(each.megabytes for each in timings))
        for timings in zip(*turns, strict=True)
    )

    def cell(result: Timing) -> str:
        shown = (
            f"{result.speed:,.0f} tokens/s" if comparison.by_tokens else f"{1 / result.speed:.2f} s"
        )
        return f"{shown}, {result.megabytes:,.0f} MB"

    for name, result in zip(comparison.ours, ours, strict=True):
        ratio = result.speed / peer.speed
        print(f"| {name} | {cell(result)} | {cell(peer)} | {ratio:.2f}x |", flush=True)


if __name__ == "__main__":
    every: list[Callable[[Namespace], Iterator[Comparison]]]
    every = [training, aligning, corpus, hmm, encoder, translating, exported, whole]
    parts = {part.__name__: part for part in every}
    parser = ArgumentParser(description=__doc__)
    for name in ("data", "model", "work"):
        parser.add_argument(name, type=Path, metavar=name.upper())
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="a share of the usual text")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    print("| Work: peer | Ours | The peer | Our speed |\n|---|---|---|---|")
    for part in options.only:
        for comparison in parts[part](options):
            report(comparison, options)
