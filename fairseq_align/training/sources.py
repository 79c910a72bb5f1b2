"""Opening and checking the texts and the links that a `DataConfig` names."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

from fairseq_align.aligners import ENCODER, HMM, EncoderSpec, encoder_spec
from fairseq_align.apps.inputs import PairInput, Pairs
from fairseq_align.errors import InputError, UsageError
from fairseq_align.formats.bilingual import BilingualText
from fairseq_align.formats.text_files import LANGUAGE_NAME, UNNAMED, TextFiles
from fairseq_align.links.reader import LinkFile
from fairseq_align.storage.folder import Folder
from fairseq_align.text.gold import GoldPair, read_gold
from fairseq_align.text.parallel import Corpus, open_corpus
from fairseq_align.training.config import DataConfig, Gold


@dataclass(frozen=True)
class Sources:
    """The opened form of a `DataConfig`.

    Attributes:
        gold: the pairs of ``train_gold`` that have sure links or are marked as done, by their
            place in their files.
        markup: as in the config, for reading further texts in the same way.
    """

    train: Corpus
    languages: tuple[str, str]
    labels: str | LinkFile = HMM
    valid: Corpus | None = None
    test: Corpus | None = None
    gold: Mapping[int, GoldPair] = field(default_factory=dict)
    encoder: EncoderSpec | None = None
    device: str | None = None
    valid_labels: LinkFile | None = None
    markup: bool | None = None

    def read_gold(self, gold: Gold | None) -> list[GoldPair]:
        """Read pairs with gold links, and find their words as in the training text."""
        if gold is None:
            return []
        text, tokenize = (
            PairInput(gold[0], self.languages, self.markup),
            self.train.splitting.tokenize,
        )
        if text.languages == self.languages[::-1]:
            raise UsageError(
                f"{text.names[0]} is {'-'.join(self.languages[::-1])}, but the training text is "
                f"{'-'.join(self.languages)}. Give both in the same order"
            )
        return read_gold(text.strings(tokenize), gold[1], tokenize, text.names[0])


@contextmanager
def open_sources(
    config: DataConfig,
    parent: Folder | None = None,
    text: PairInput | None = None,
    copies_all: bool = False,
) -> Iterator[Sources]:
    """Check the texts, and copy them into temporary files. Large files are read again instead.

    Args:
        parent: the model to continue. Its languages, tokenizing and encoder are the defaults.
        text: the pairs of `config`, if the caller has opened them.
        copies_all: copy large files too, for a run so long that they may change meanwhile.
    """
    own_encoder = parent.encoder() if parent else None
    encoder = _choose_encoder(config.labels, config.encoder, own_encoder)
    tokenize = True if parent and parent.manifest.tokenize else config.tokenize
    named = (config.languages[0] or "", config.languages[1] or "")
    likely = named if all(named) else parent.manifest.languages if parent else None
    text = text or PairInput(config.pairs, likely, config.markup, reviewed_only=True)
    if tokenize is None and text.has_token_lists():
        tokenize = False
    languages = _name_languages(config, text, parent)
    with ExitStack() as stack:

        def copy(text: PairInput) -> Corpus:
            name = text.names[0] if text.text else "the corpus"
            read = partial(text.strings, tokenize)
            reread = read if text.can_reread and not copies_all else None
            return stack.enter_context(open_corpus(read(), tokenize, name, reread=reread))

        def copy_other(pairs: Pairs | None) -> Corpus | None:
            return None if pairs is None else copy(PairInput(pairs, languages, config.markup, True))

        gold: dict[int, GoldPair] = {}
        sources = Sources(
            copy(text),
            languages,
            config.labels,
            copy_other(config.valid),
            copy_other(config.test),
            gold,
            encoder,
            config.device,
            config.valid_labels,
            config.markup,
        )
        given = sources.read_gold(config.train_gold)
        gold.update((n, p) for n, p in enumerate(given) if p.links.sure or p.links.reviewed)
        if config.train_gold and not any(pair.links.sure for pair in given):
            raise InputError(f"{config.train_gold[1]} has no sure link to learn from, such as 1-2")
        yield sources


def _choose_encoder(
    labels: object, name: str | bool | None, own: EncoderSpec | None
) -> EncoderSpec | None:
    """Return the encoder that goes with `labels`: the one that is named, or else the `own`."""
    if labels not in (HMM, ENCODER):
        if name:
            raise UsageError(f"--encoder goes only with the aligner {HMM} or {ENCODER}")
        return None
    if name is False and labels == ENCODER:
        raise UsageError(f"--no-encoder leaves --labels {ENCODER} with nothing to label")
    if name or labels == ENCODER:
        return encoder_spec(name or True, own)
    return None if name is False else own


def _name_languages(config: DataConfig, text: PairInput, parent: Folder | None) -> tuple[str, str]:
    """Take the names that the user gives, or else those of the files, or else the parent's."""
    guessed = text.languages or UNNAMED
    chosen = config.pairs.languages if isinstance(config.pairs, TextFiles) else None
    if chosen and not isinstance(text.text, BilingualText):
        guessed = chosen[0].replace("-", "_"), chosen[1].replace("-", "_")
    names = config.languages[0] or guessed[0], config.languages[1] or guessed[1]
    if names[0].lower() == names[1].lower() or not all(map(LANGUAGE_NAME.fullmatch, names)):
        raise UsageError(
            f"cannot name the languages {names[0]!r} and {names[1]!r}. --source-lang and "
            "--target-lang must differ, and hold only letters, digits and underscores"
        )
    if parent is None:
        return names
    own = parent.manifest.languages
    if names == own[::-1]:
        raise UsageError(f"{parent.path} is {'-'.join(own)}. Give the text in that order")
    return own if names == UNNAMED else names
