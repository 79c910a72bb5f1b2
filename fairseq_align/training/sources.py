"""What a data folder is made from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fairseq_align.aligners import HMM, EncoderSpec
from fairseq_align.apps.glossary import Glossary
from fairseq_align.errors import UsageError
from fairseq_align.formats.bilingual import BilingualText
from fairseq_align.links.reader import LinkFile
from fairseq_align.text.gold import GoldPair
from fairseq_align.text.languages import named_language
from fairseq_align.text.parallel import Corpus, ParallelText

NO_LABELS, OWN_LABELS = "none", "self"
UNNAMED = ("src", "tgt")
_LANGUAGE = re.compile(r"[A-Za-z]\w*", re.ASCII)


@dataclass(frozen=True)
class Sources:
    """The text, and where its links come from.

    Args:
        labels: the name of a labeller, `NO_LABELS`, or word links for `train`.
        valid: without it, some of `train` is held out.
        valid_labels: word links for `valid`, in place of the labeller's.
        terms: a word list to learn along with `train`.
        gold: pairs whose links count for more than labels, by their place in their files. They
            may be in `train`.
        encoder, device: an encoder that adds to the labels, and where it runs.
        deadline: as for a `Labeller`.
    """

    train: Corpus
    languages: tuple[str, str]
    labels: str | LinkFile = HMM
    valid: Corpus | None = None
    test: Corpus | None = None
    terms: Glossary | None = None
    gold: Mapping[int, GoldPair] = field(default_factory=dict)
    encoder: EncoderSpec | None = None
    device: str | None = None
    valid_labels: LinkFile | None = None
    deadline: float | None = None


def language_names(
    text: ParallelText | None, source: str | None, target: str | None
) -> tuple[str, str]:
    """Take the names given, or else a bilingual file's, or suffixes as in ``train.fr.gz``."""
    files = (text.source, text.target or text.source) if text else ()
    guess = [Path(re.sub(r"\.(gz|xz|bz2|zst)$", "", file.path)).suffix[1:] for file in files]
    if isinstance(text, BilingualText):
        guess = [named_language(code) or code.replace("-", "_") for code in text.languages]
        if guess[1] and not guess[0]:  # gettext's messages are in English
            guess[0] = "en"
    if len(set(guess)) < 2 or not all(map(_LANGUAGE.fullmatch, guess)):
        guess = list(UNNAMED)
    names = source or guess[0], target or guess[1]
    if names[0].lower() == names[1].lower() or not all(map(_LANGUAGE.fullmatch, names)):
        raise UsageError(
            f"cannot name the languages {names[0]!r} and {names[1]!r}. --source-lang and "
            "--target-lang must differ, and hold only letters, digits and underscores"
        )
    return names
