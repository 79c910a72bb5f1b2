"""Options of the commands that write links."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from fairseq_align.cli import options
from fairseq_align.errors import UsageError
from fairseq_align.files.writing import write_lines
from fairseq_align.formats.suffixes import JSON_LINES, refuse_format_suffix, suffix_of
from fairseq_align.formats.toolkits import over_pieces, tsv_line
from fairseq_align.links.confidence import DEFAULT_THRESHOLD, SURE
from fairseq_align.links.link import FunctionWords
from fairseq_align.text.results import Alignment
from fairseq_align.text.subwords import Subwords

logger = logging.getLogger(__name__)

_FORMAT_OF_SUFFIX = dict.fromkeys(JSON_LINES, "jsonl") | {"tsv": "tsv"}


def add_results(parser: ArgumentParser, for_toolkits: bool = True) -> None:
    """Add ``--threshold``, and the options of an `Output`."""
    options.add_out(parser)
    formats = {
        "pharaoh": "the links as 0-0 1-2 2-1",
        "jsonl": "the words too, with their character offsets and each link's confidence",
    }
    if for_toolkits:
        formats["tsv"] = "the source, the target and the links, for OpusTrainer and Marian"
    described = "; ".join(f"{name} has {content}" for name, content in formats.items())
    parser.add_argument(
        "--format",
        choices=formats,
        help=f"{described} (default: the suffix of --out, or else pharaoh)",
    )
    parser.add_argument(
        "--threshold",
        type=options.probability,
        metavar="P",
        help="keep the links with at least this confidence: lower finds more links, and higher "
        f"makes fewer mistakes (default: the model's own or {DEFAULT_THRESHOLD}, but 0 with one "
        "direction or with a --symmetrize other than ensemble)",
    )
    parser.add_argument(
        "--possible",
        action="store_true",
        help=f"mark links with a confidence under {SURE} as only possible: 1p2 in place of 1-2; "
        "with LaBSE, `align` and `label` also mark the links that attach a function word",
    )
    if for_toolkits:
        add_subwords(parser)
    else:
        parser.set_defaults(subwords=None, target_subwords=None)


def add_function_words(parser: ArgumentParser, default: FunctionWords | None = None) -> None:
    """Add ``--function-words``. A `default` of None stands for the model's own."""
    described = default or "attach, unless `train --gold` chose skip for the model"
    parser.add_argument(
        "--function-words",
        choices=get_args(FunctionWords),
        default=default,
        help="attach links a word that has no counterpart, such as an article, with its phrase; "
        f"skip leaves it without a link, and needs LaBSE (default: {described})",
    )


def add_subwords(parser: ArgumentParser) -> None:
    """Add the options that `subword_models` reads."""
    parser.add_argument(
        "--subwords",
        type=Path,
        metavar="SPM",
        help="count the subwords of this sentencepiece model in place of words, for Marian",
    )
    parser.add_argument(
        "--target-subwords",
        type=Path,
        metavar="SPM",
        help="the target's sentencepiece model, if it differs",
    )


def subword_models(args: Namespace) -> list[Subwords]:
    """Load the models that ``--subwords`` and ``--target-subwords`` name."""
    if args.target_subwords and not args.subwords:
        raise UsageError("--target-subwords needs --subwords for the source")
    return [Subwords.load(path) for path in (args.subwords, args.target_subwords) if path]


@dataclass(frozen=True)
class Output:
    """Where and how to write alignments.

    Attributes:
        subwords: the models whose pieces the links are to count, if there are any.
    """

    path: str
    format: str
    possible: bool
    subwords: list[Subwords]

    @classmethod
    def of(cls, args: Namespace) -> "Output":
        """Read the options that `add_results` added."""
        chosen = args.format
        if chosen is None:
            chosen = _FORMAT_OF_SUFFIX.get(suffix_of(args.out), "pharaoh")
            if chosen == "pharaoh":
                refuse_format_suffix(args.out, "End it in .links or .jsonl, or pass --format")
        if args.possible and chosen != "pharaoh":
            logger.warning(f"--possible changes nothing in {chosen}")
        return cls(args.out, chosen, args.possible, subword_models(args))

    @property
    def has_bare_indices(self) -> bool:
        """Whether it has indices of words, but not the words."""
        return self.format == "pharaoh" and not self.subwords

    def write(self, results: Iterable[Alignment]) -> None:
        """Write a line for each result."""
        write_lines(map(self._line, results), self.path)

    def _line(self, result: Alignment) -> str:
        if self.subwords:
            result = over_pieces(result, self.subwords)
        if self.format == "jsonl":
            return result.to_json()
        if self.format == "tsv":
            return tsv_line(result, bool(self.subwords))
        return result.to_pharaoh(possible=self.possible)
