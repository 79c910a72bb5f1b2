"""The corpora with gold links that accuracy is measured on."""

from pathlib import Path
from typing import NamedTuple

from fairseq_align.files.reading import TextFile
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.gold import GoldPair, read_gold
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.words import Pair, split_words


class Corpus(NamedTuple):
    """A corpus with gold links.

    Args:
        folder: holds {train,dev,test}.LANGUAGE, and {dev,test}.gold in 0-based Pharaoh format.
        minutes: how long its networks are trained for the results page.
    """

    folder: str
    languages: tuple[str, str]
    minutes: int

    def text(self, root: Path, split: str) -> list[Path]:
        return [root / self.folder / f"{split}.{language}" for language in self.languages]

    def pairs(self, root: Path, split: str) -> list[Pair]:
        text = ParallelText(*(TextFile(str(path)) for path in self.text(root, split)))
        return [(split_words(source), split_words(target)) for source, target in text]

    def links(self, root: Path, split: str) -> Path:
        return root / self.folder / f"{split}.gold"

    def gold(self, root: Path, split: str) -> list[GoldPair]:
        *text, links = (
            TextFile(str(p)) for p in (*self.text(root, split), self.links(root, split))
        )
        return read_gold(ParallelText(*text), LinkFile(links, base=0), tokenize=False)


CORPORA = {
    "hansards": Corpus("hansards-enfr", ("en", "fr"), 60),
    "swedish": Corpus("europarl-ensv", ("en", "sv"), 7),
    "greek": Corpus("bible-grcen", ("grc", "en"), 7),
}
FINNISH = Corpus("helfi-grcfi", ("grc", "fi"), 7)
