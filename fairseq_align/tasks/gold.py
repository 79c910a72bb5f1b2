"""``--gold``: logging the alignment error rate (AER) at each validation."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairseq_align.files.reading import TextFile
from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.generation.unsplit_text import SubwordCheck
from fairseq_align.links.link import PairLinks
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.score import score
from fairseq_align.models.hf.files import TranslatorFiles, TranslatorSpec
from fairseq_align.models.hf.subwords import HfSubwords
from fairseq_align.text.gold import pairs_to_score, read_gold
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.preparation import text_settings
from fairseq_align.text.subwords import Splitter, split_pieces


def add_gold_args(parser: ArgumentParser) -> None:
    """Add ``--gold`` and the options for reading it."""
    parser.add_argument(
        "--gold",
        nargs=3,
        metavar=("SRC", "TGT", "LINKS"),
        help="at each validation, log the alignment error rate on this text and its gold links as "
        "`aer`. --best-checkpoint-metric aer then keeps the checkpoint with the lowest",
    )
    parser.add_argument(
        "--gold-base", type=int, choices=[0, 1], help="the index of the first word in LINKS"
    )
    parser.add_argument("--flip-gold", action="store_true", help="LINKS is in target-source order")


class GoldSet:
    """Sentence pairs with gold links, split into the same subwords as the training data."""

    def __init__(self, args: Namespace, task: Any) -> None:
        self._frame, data = task.frame, task.cfg.data
        source, target, links = map(TextFile, args.gold)
        given = getattr(args, "sentencepiece_model", None)
        subwords, tokenize = text_settings(Path(data.split(os.pathsep)[0]), given and Path(given))
        gold = read_gold(
            ParallelText(source, target),
            LinkFile(links, args.gold_base, args.flip_gold, "--gold-base", "--flip-gold"),
            tokenize or None,
        )
        gold = pairs_to_score(gold)
        sides: Sequence[Splitter | None] = subwords, subwords
        if getattr(args, "hf_model", None):
            sides = HfSubwords.of_both_sides(TranslatorFiles(TranslatorSpec.of(args)).tokenizer())
        elif subwords is None:
            remedy = f"Copy that model into {data}, as sentencepiece.bpe.model or bpecodes"
            for side, dictionary in enumerate((task.source_dictionary, task.target_dictionary)):
                lines = [" ".join(pair.words[side]) for pair in gold]
                SubwordCheck(dictionary).require_split(lines, remedy)
        self._pairs = [(split_pieces(s, sides[0]), split_pieces(t, sides[1])) for s, t, _ in gold]
        self._links = [pair.links for pair in gold]

    def aer(self, model: Any) -> float:
        """Return the AER of `model` on these pairs. Its training mode is restored afterwards."""
        was_training = model.training
        found = ForcedAligner([model.eval()], frame=self._frame).read(self._pairs)
        model.train(was_training)
        return score(zip((PairLinks(p.links()) for p in found), self._links, strict=True)).aer
