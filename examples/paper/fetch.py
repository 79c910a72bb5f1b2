"""Fetch and prepare the public data of the paper's three language pairs.

python examples/paper/fetch.py OUT [de-en] [en-fr] [ro-en]

Each language pair gets a folder for examples/ablation.sh. It has lowercased, tokenised text for
train, valid and test, and 0-based gold links for test. Where a trial set is published, that becomes
dev. Archives are kept in OUT/downloads, and an archive that you put there is not downloaded again.
The sources are those of https://github.com/lilt/alignment-scripts, which the paper follows.
Europarl needs sacremoses.
"""

import random
import re
import shutil
import sys
import tarfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.request import urlopen

from fairseq_align.errors import InputError, missing_library
from fairseq_align.files.reading import TextFile
from fairseq_align.files.writing import atomically, write_lines
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.gold import read_gold
from fairseq_align.text.parallel import ParallelText

WORKSHOP = "https://web.eecs.umich.edu/~mihalcea/wpt/data"
EUROPARL_7 = "https://www.statmt.org/europarl/v7/de-en.tgz"
EUROPARL_8 = "https://data.statmt.org/wmt16/translation-task/training-parallel-ep-v8.tgz"
RWTH_PAGE, RWTH = (
    "https://www-i6.informatik.rwth-aachen.de/goldAlignment/",
    "DeEnGoldAlignment.tar.gz",
)
VALID_PAIRS = 1000

Pair = tuple[str, str]


class Gold(NamedTuple):
    """Sentence pairs, and the file of their gold links, whose indices count from 1."""

    pairs: list[Pair]
    links: Path


class Corpus(NamedTuple):
    train: Iterable[Pair]
    gold: dict[str, Gold]


class Archives:
    """Downloads each archive once, and unpacks them all into one folder."""

    def __init__(self, downloads: Path, unpacked: Path, mirror: str | None) -> None:
        self.downloads, self._unpacked, self._mirror = downloads, unpacked, mirror

    def open(self, *urls: str) -> Path:
        for url in urls:
            file = self.downloads / url.rpartition("/")[2]
            if not file.exists():
                self._download(f"{self._mirror}/{file.name}" if self._mirror else url, file)
            try:
                with tarfile.open(file) as archive:
                    archive.extractall(self._unpacked, filter="data")
            except (tarfile.TarError, EOFError) as error:
                raise InputError(f"{file} is damaged ({error}). Remove it") from None
        return self._unpacked

    def _download(self, url: str, file: Path) -> None:
        print(f"Fetching {url}", file=sys.stderr)
        with atomically(file) as draft, draft.open("wb") as copy:
            try:
                with urlopen(url, timeout=60) as response:
                    shutil.copyfileobj(response, copy)
                    if response.length:
                        raise OSError("the connection ended early")
            except OSError as error:
                raise InputError(f"cannot fetch {url} ({error}). Save it as {file}") from None


def read(files: Iterable[Path], encoding: str = "latin-1") -> Iterator[str]:
    for file in files:
        yield from (
            re.sub(r"^<s snum=\d+>|</s>\s*$", "", line) for line in TextFile(str(file), encoding)
        )


def pairs(source: Iterable[Path], target: Iterable[Path], encoding: str = "latin-1") -> list[Pair]:
    source, target = list(source), list(target)
    sides = list(read(source, encoding)), list(read(target, encoding))
    if len(sides[0]) != len(sides[1]) or not sides[0]:
        raise InputError(f"{source[:1]} and {target[:1]} are not parallel text. Fetch them again")
    return list(zip(*sides, strict=True))


def europarl(prefix: Path, languages: Pair) -> Iterator[Pair]:
    try:
        from sacremoses import MosesTokenizer
    except ImportError:
        raise missing_library("tokenising Europarl", "sacremoses") from None
    source, target = (MosesTokenizer(language).tokenize for language in languages)
    files = [[Path(f"{prefix}.{name}")] for name in languages]
    for first, second in pairs(files[0], files[1], "utf-8"):
        yield " ".join(source(first, escape=False)), " ".join(target(second, escape=False))


def workshop_gold(folder: Path, suffixes: str, tests: list[str], encoding: str) -> dict[str, Gold]:
    """Return the gold sets of the 2003 shared task. Its trial set becomes our dev set."""

    def text(*names: str) -> list[Pair]:
        source, target = ([folder / f"{name}.{suffix}" for name in names] for suffix in suffixes)
        return pairs(source, target, encoding)

    dev, test = text("trial/trial"), text(*(f"test/{name}" for name in tests))
    return {
        "dev": Gold(dev, folder / "trial/trial.wa"),
        "test": Gold(test, folder / "answers/test.wa.nonullalign"),
    }


def english_french(archives: Archives) -> Corpus:
    urls = (f"{WORKSHOP}/English-French.{part}.tar.gz" for part in ("training", "trial", "test"))
    folder = archives.open(*urls) / "English-French"
    english = sorted(folder.glob("training/*.e"))
    train = pairs(english, (file.with_suffix(".f") for file in english))
    return Corpus(train, workshop_gold(folder, "ef", ["test"], "latin-1"))


def romanian_english(archives: Archives) -> Corpus:
    urls = (f"{WORKSHOP}/Romanian-English.{part}.tar.gz" for part in ("trial", "test"))
    root = archives.open(
        *urls, f"{WORKSHOP}.protected/Romanian-English.training.tar.gz", EUROPARL_8
    )
    folder = root / "Romanian-English"
    names = [line.split() for line in read([folder / "FilePairs.training"]) if line.strip()]
    romanian, english = ([folder / "training" / both[side] for both in names] for side in (0, 1))
    own = pairs(romanian, english)
    more = europarl(root / "training-parallel-ep-v8/europarl-v8.ro-en", ("ro", "en"))
    return Corpus(
        chain(own, more), workshop_gold(folder, "re", [f"test.{n}" for n in range(1, 11)], "utf-8")
    )


def german_english(archives: Archives) -> Corpus:
    if not (archives.downloads / RWTH).exists():
        raise InputError(
            f"RWTH Aachen asks you to accept its terms for the German-English gold links. Do so at "
            f"{RWTH_PAGE}, and save {RWTH} in {archives.downloads}"
        )
    root = archives.open(RWTH, EUROPARL_7)
    test = [pair for pair in pairs([root / "DeEn/de"], [root / "DeEn/en"]) if pair[0].strip()]
    gold = {"test": Gold(test, root / "DeEn/alignmentDeEn.talp")}
    return Corpus(europarl(root / "europarl-v7.de-en", ("de", "en")), gold)


CORPORA: dict[str, Callable[[Archives], Corpus]] = {
    "en-fr": english_french,
    "ro-en": romanian_english,
    "de-en": german_english,
}


def plain(pair: Pair) -> Pair:
    source, target = (" ".join(side.lower().split()) for side in pair)
    return source, target


def write(corpus: Corpus, folder: Path, languages: list[str], args: Namespace) -> None:
    """Write the splits. Pairs that have gold links are left out of train and valid."""
    splits = {name: list(map(plain, gold.pairs)) for name, gold in corpus.gold.items()}
    held = set(chain.from_iterable(splits.values()))
    train = [
        pair
        for pair in map(plain, corpus.train)
        if pair not in held and all(0 < len(side.split()) <= args.max_words for side in pair)
    ]
    random.Random(0).shuffle(train)
    valid = min(VALID_PAIRS, len(train) // 10)
    splits |= {"valid": train[:valid], "train": train[valid:][: args.pairs]}
    for name, split in splits.items():
        files = [folder / f"{name}.{language}" for language in languages]
        for side, file in enumerate(files):
            write_lines((pair[side] for pair in split), file)
        if name in corpus.gold:
            text = ParallelText(*(TextFile(str(file)) for file in files))
            links = LinkFile(TextFile(str(corpus.gold[name].links)), base=1)
            checked = read_gold(text, links, tokenize=False)
            write_lines((str(pair.links) for pair in checked), folder / f"{name}.gold")


def main() -> int:
    parser = ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument(
        "names", nargs="*", metavar="PAIR", help=f"any of {', '.join(CORPORA)} (default: all)"
    )
    parser.add_argument(
        "--pairs", type=int, metavar="N", help="keep N random training pairs (default: all)"
    )
    parser.add_argument(
        "--max-words",
        type=int,
        default=200,
        metavar="N",
        help="drop training pairs that have a sentence of more than N words (default: 200)",
    )
    parser.add_argument("--mirror", metavar="URL", help="a server that has all the archives")
    args = parser.parse_intermixed_args()
    if unknown := set(args.names) - set(CORPORA):
        parser.error(f"there is no pair {unknown.pop()}. Choose from {', '.join(CORPORA)}")
    (args.out / "downloads").mkdir(parents=True, exist_ok=True)
    status = 0
    for name in args.names or CORPORA:
        try:
            if not (args.out / name).exists():
                with (
                    TemporaryDirectory(dir=args.out) as unpacked,
                    atomically(args.out / name) as draft,
                ):
                    draft.mkdir()
                    archives = Archives(args.out / "downloads", Path(unpacked), args.mirror)
                    write(CORPORA[name](archives), draft, name.split("-"), args)
            print(args.out / name)
        except InputError as error:  # go on with the other language pairs
            print(f"error: {name}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
