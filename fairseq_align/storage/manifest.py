"""The manifest of a model folder: its components, and the settings that combine them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from fairseq_align.aligners import COMPONENTS
from fairseq_align.links.link import FunctionWords
from fairseq_align.links.symmetrize import DEFAULT_METHOD, method_named

MANIFEST = "manifest.json"
FORMAT_VERSION = 6
# Where CTranslate2's files are. It can open the folder itself as the forward direction.
EXPORTS = {"forward": ".", "reverse": "reverse"}

_Count = Annotated[int, Meta(ge=1)]
_Weight = Annotated[float, Meta(ge=0, le=1e6)]
_FileName = Annotated[str, Meta(pattern=r"^[^./\\][^/\\:]*$")]  # so never outside the folder
_ClassifierWeights = Annotated[list[float], Meta(min_length=10, max_length=10)]


class _Entry(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class CheckpointEntry(_Entry, frozen=True):
    """One network. `readout` repeats, for people, settings that the checkpoint itself has."""

    file: _FileName
    direction: Literal["forward", "reverse"]
    readout: dict[str, Any]

    @classmethod
    def of(cls, file: str, direction: Any, args: Any) -> "CheckpointEntry":
        """Describe the network that was trained with the options `args`."""
        readout = {
            "layer": getattr(args, "alignment_layer", 0),  # an LSTM has only one attention
            "heads": getattr(args, "alignment_heads", 1),
            "step": args.alignment_readout,
            "full_context": getattr(args, "full_context_alignment", False),
            "null": args.alignment_null,
            "refiner": getattr(args, "alignment_refiner", False),
        }
        return cls(file, direction, readout)


class TranslatorEntry(_Entry, frozen=True):
    """A `TranslatorSpec` that is pinned to its files."""

    name: str
    revision: str | None
    fingerprint: str


class NetworksEntry(_Entry, frozen=True):
    """The translation models.

    Attributes:
        longest, window: a pair of over `longest` subwords is aligned in windows of `window`.
        classifier: the weights of the link classifier, for using the networks alone.
        translator: the pretrained translator that the one checkpoint adds links to, if any.
    """

    preset: str
    longest: _Count
    window: _Count
    checkpoints: Annotated[list[CheckpointEntry], Meta(min_length=1)]
    classifier: _ClassifierWeights
    exported: bool = False
    translator: TranslatorEntry | None = None


class HmmEntry(_Entry, frozen=True):
    """`corpora` has a digest of each text that the HMM has counted."""

    corpora: list[str]


class EncoderEntry(_Entry, frozen=True):
    """An `EncoderSpec` whose `weights` are a file in the folder."""

    name: str
    revision: str | None = None
    layer: _Count | None = None
    weights: _FileName | None = None
    fingerprint: int | None = None


class Components(_Entry, frozen=True, omit_defaults=True):
    """What the folder holds."""

    hmm: HmmEntry | None = None
    networks: NetworksEntry | None = None
    encoder: EncoderEntry | None = None

    @property
    def names(self) -> list[str]:
        """The names of the components that are present."""
        return [name for name in COMPONENTS if getattr(self, name)]


class Manifest(_Entry, frozen=True, kw_only=True):
    """A model's settings. docs/formats.md describes each key."""

    format_version: int = FORMAT_VERSION
    source_lang: str
    target_lang: str
    tokenize: bool = False
    unspaced: tuple[bool, bool] = (False, False)
    split_punctuation: bool = True
    symmetrize: str = DEFAULT_METHOD
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    function_words: FunctionWords = "attach"
    weights: dict[str, _Weight] = field(default_factory=dict)
    classifier: _FileName | _ClassifierWeights | None = None
    student: _FileName | None = None
    components: Components = Components()
    checksums: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        method_named(self.symmetrize)
        present = [self.weights.get(name, 0) for name in self.components.names]
        if self.weights and (
            self.weights.keys() != set(COMPONENTS) or present and not any(present)
        ):
            raise ValueError(f"weights must give 0 or more to {', '.join(COMPONENTS)}, not all 0")

    @property
    def languages(self) -> tuple[str, str]:
        """The source and the target language of the forward direction."""
        return self.source_lang, self.target_lang
