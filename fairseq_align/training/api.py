"""The Python interface to training."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

from fairseq_align.aligners import encoder_spec
from fairseq_align.errors import UsageError
from fairseq_align.inference.loading import load
from fairseq_align.inference.model import Model
from fairseq_align.text.parallel import open_corpus
from fairseq_align.text.segments import Segment, as_lines
from fairseq_align.training import train as training
from fairseq_align.training.parent import Parent
from fairseq_align.training.plan import Plan
from fairseq_align.training.sources import Sources, language_names


def train(
    pairs: Iterable[tuple[Segment, Segment]],
    out: str | os.PathLike[str],
    *,
    networks: bool = True,
    minutes: float | None = None,
    encoder: str | os.PathLike[str] | bool | None = None,
    tokenize: bool = False,
    languages: tuple[str, str] | None = None,
    start_from: str | os.PathLike[str] | None = None,
    device: str | None = None,
) -> Model:
    """Train on (source, target) pairs, each side a string or a list of tokens, and open the result.

    It writes the model folder `out`, and the links of the pairs to ``OUT.links``.

    Args:
        networks: False makes a model of the HMM alone, which is quick, but cannot translate.
        minutes: the wall time. By default, networks train until they stop improving, and an
            encoder is not tuned on the pairs.
        encoder: the hub name or folder of a multilingual encoder to add, or True for the default.
        tokenize: split off punctuation, and segment unspaced scripts.
        languages: their names, such as ``("en", "fr")``.
        start_from: a model folder to go on from.
        device: where to run, such as ``"cpu"`` or ``"cuda:1"``. By default, a GPU if there is one.

    Raises:
        InputError: if `out` is taken, or the pairs cannot be trained on.
    """
    if minutes is not None and not 0 < minutes < math.inf:
        raise UsageError(f"minutes must be above 0, not {minutes}")
    if languages is not None and (isinstance(languages, str) or len(languages) != 2):
        raise UsageError(f'languages must be two names, such as ("en", "fr"), not {languages!r}')
    named = language_names(None, *(languages or (None, None)))
    parent = None if start_from is None else Parent.load(Path(start_from))
    if parent and encoder is False:
        parent = parent.without_encoder()
    own = parent.manifest.encoder if parent else None
    spec = encoder_spec(encoder, own) if encoder else own
    if parent:
        named, tokenize = parent.languages(named), tokenize or parent.manifest.tokenize
    with open_corpus(as_lines(pairs, tokenize), tokenize, name="the corpus") as corpus:
        sources = Sources(corpus, named, encoder=spec, device=device)
        plan = Plan(sources, Path(out), networks, minutes=minutes, parent=parent, device=device)
        return load(training.train(plan).model, device=device)
