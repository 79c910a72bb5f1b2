"""Measure `project` on real tags and entities, and `check` on spoiled and on divergent pairs.

DATA holds markup-tags, europarl-ner, refresd, multi30k-ende and the folders that corpora.py names.
"""

import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice, product
from pathlib import Path

import numpy as np
from corpora import CORPORA
from programs import run, save

import fairseq_align
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.conll import Conll
from fairseq_align.text.markup import Marked

TAG = re.compile(r"<[^<>]+>")
Pairs = Sequence[tuple[str, str]]


def lines(path: Path) -> list[str]:
    return list(TextFile(str(path)))


def files(work: Path, name: str, pairs: Pairs) -> list[Path]:
    return [save(work / f"{name}.{n}", side) for n, side in enumerate(zip(*pairs, strict=True))]


def model(work: Path, name: str, pairs: Iterable[tuple[str, str]]) -> Path:
    """Return the folder of an HMM of these pairs, after training it if it is not there."""
    if not (folder := work / name).exists():
        text = files(work, name, list(pairs))
        run("fairseq-align", "train", *text, "--no-networks", "--out", folder)
    return folder


def captions(args: Namespace) -> Path:
    """Return a model of 10,000 image captions, which are far from the text that it is used on."""
    sides = (lines(args.data / f"multi30k-ende/train.{end}") for end in ("en", "de"))
    return model(args.work, "captions", islice(zip(*sides, strict=True), 10_000))


def projecting_models(args: Namespace) -> dict[str, list[str | Path]]:
    """Return the arguments that `project` gets as its model, by a name for each choice."""
    hmm: list[str | Path] = [captions(args), "--no-language-check"]  # it also gets Hungarian
    return {"labse": ["labse"], "hmm": hmm, "hmm+encoder": [*hmm, "--encoder"]}


def has_tag_inside(line: str) -> bool:
    marked = Marked(line)
    places = (n for element in marked.root.descendants() for n in (element.start, element.end))
    return any(marked.plain[:n].strip() and marked.plain[n:].strip() for n in places)


def tags(args: Namespace) -> None:
    """Print how often `project` puts tags where a translator did."""
    sides = {
        end: [*chain(*(lines(p) for p in sorted(args.data.glob(f"markup-tags/dev-*.{end}"))))]
        for end in ("en", "de", "hu")
    }
    for (name, given), end in product(projecting_models(args).items(), ("de", "hu")):
        pairs = list(zip(sides["en"], sides[end], strict=True))
        if name != "hmm":  # an encoder is slow, so it gets only the lines that are scored
            pairs = [pair for pair in pairs if has_tag_inside(pair[0])]
        text = files(args.work, "tags", [(source, TAG.sub("", target)) for source, target in pairs])
        found = run("fairseq-align", "project", *text, *given)
        save(args.work / f"projected-{name}.{end}", found)
        rows = [(*pair, made) for pair, made in zip(pairs, found, strict=True)]
        whole = sum(Counter(TAG.findall(a)) == Counter(TAG.findall(c)) for a, _, c in rows)
        exact = ["".join(b.split()) == "".join(c.split()) for a, b, c in rows if has_tag_inside(a)]
        print(
            f"en-{end}, {name}: each tag once in {whole} of {len(rows)}; "
            f"{np.mean(exact):.1%} of {len(exact)} exact",
            flush=True,
        )


def entities(args: Namespace) -> None:
    """Print the F1 of named entities that `project` carries from English to German."""

    def read(path: Path) -> list[tuple[str, list[str]]]:
        layout = Conll(TextFile(str(path)), 0, -1, is_bio=True, is_conllu=False)
        return [sentence[:2] for sentence in layout.read(layout.file)]

    def spans(sentences: list[tuple[str, list[str]]]) -> set[tuple[int, int, str]]:
        return {
            (n, " ".join(labels)[: found.start()].count(" "), found[0].strip())
            for n, (_, labels) in enumerate(sentences)
            for found in re.finditer(r"B-\w+( I-\w+)*", " ".join(labels))
        }

    source, target = (
        args.data / f"europarl-ner/{end}-europarl.test.conll02" for end in ("en", "de")
    )
    text, gold = save(args.work / "ner.de", (t for t, _ in read(target))), spans(read(target))
    for name, given in projecting_models(args).items():
        made = run("fairseq-align", "project", source, text, *given)
        found = spans(read(save(args.work / "ner.conll", made)))
        f1 = 200 * len(found & gold) / (len(found) + len(gold))
        print(f"Entities, {name}: F1 {f1:.1f}", flush=True)


def auc(good: Sequence[float], bad: Sequence[float]) -> float:
    """Return the chance that a good pair scores above a bad one. A tie counts as half."""
    leads = np.subtract.outer(good, bad)
    return float(((leads > 0) + (leads >= 0) * 1.0).mean() / 2)


def corpus_model(data: Path, work: Path, name: str) -> Path:
    """Return the folder of an HMM of one of `CORPORA`."""
    return model(work, name, ((s.text, t.text) for s, t in CORPORA[name].pairs(data, "train")))


def spoiled(args: Namespace) -> None:
    """Print how well an HMM finds spoiled pairs.

    A shifted pair has the next line's target, and a truncated one the first half of its own.
    """
    for name, corpus in CORPORA.items():
        good = [(source.text, target.text) for source, target in corpus.pairs(args.data, "dev")]
        shifted = [(s, t) for (s, _), (_, t) in zip(good, good[1:] + good[:1], strict=True)]
        halves = [(s, " ".join(t.split()[: len(t.split()) // 2 or 1])) for s, t in good]
        hmm = fairseq_align.load(corpus_model(args.data, args.work, name), check_languages=False)
        parts = [list(hmm.check(pairs)) for pairs in (good, shifted, halves)]
        scores = [[check.score for check in part] for part in parts]
        flagged = (
            np.mean([bool(check.flags) for check in parts[0]]),
            np.mean(["shifted" in check.flags for check in parts[1]]),
            np.mean(["omission" in check.flags for check in parts[2]]),
        )
        cells = [f"{auc(scores[0], bad):.3f}" for bad in scores[1:]] + [f"{f:.0%}" for f in flagged]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def refresd_pairs(args: Namespace) -> tuple[list[tuple[str, str]], list[str]]:
    """Return REFreSD's pairs, and the label of each."""
    rows = [line.split("\t") for line in lines(args.data / "refresd/REFreSD_rationale")[1:]]
    return [(row[2], row[3]) for row in rows], [row[1] for row in rows]


def print_refresd_row(name: str, scores: Iterable[float], labels: list[str]) -> None:
    """Print the AUC of the equivalent pairs against all others, and against the unrelated ones."""
    values, kinds = np.fromiter(scores, float), np.array(labels)
    is_good = kinds == "no_meaning_difference"
    cells = (auc(values[is_good], values[bad]) for bad in (~is_good, kinds == "unrelated"))
    print(f"| {name} | {' | '.join(f'{cell:.3f}' for cell in cells)} |", flush=True)


def refresd(args: Namespace) -> None:
    """Print how well `check` ranks pairs that people have labelled."""
    pairs, labels = refresd_pairs(args)
    hmm = corpus_model(args.data, args.work, "hansards")
    for name, model_name, encoder in (
        ("`check`", hmm, None),
        ("`check labse`", "labse", None),
        ("`check --encoder`", hmm, True),
    ):
        checks = fairseq_align.load(model_name, encoder=encoder).check(pairs)
        print_refresd_row(name, (check.score for check in checks), labels)


def eflomal(args: Namespace) -> None:
    """Print the same for eflomal's sentence scores, on the Hansards with REFreSD appended."""
    pairs, labels = refresd_pairs(args)
    corpus = [(s.text, t.text) for s, t in CORPORA["hansards"].pairs(args.data, "train")]
    text = files(args.work, "eflomal", [(s.lower(), t.lower()) for s, t in corpus + pairs])
    outs = [args.work / f"eflomal.{end}" for end in ("f", "r", "f-scores", "r-scores")]
    if not outs[-1].exists():
        flags = zip(("-s", "-t", "-f", "-r", "-F", "-R"), text + outs, strict=True)
        run("eflomal-align", "--overwrite", *chain(*flags))
    costs = np.array([lines(path)[-len(pairs) :] for path in outs[2:]], float).clip(max=1e9)
    print_refresd_row("eflomal, the mean of both directions", -costs.mean(0), labels)
    print_refresd_row("eflomal, the worse direction", -costs.max(0), labels)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tags, entities, spoiled, refresd, eflomal)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        parts[part](options)
