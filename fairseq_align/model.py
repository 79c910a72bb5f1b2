"""The model: it aligns, checks and translates, and it is saved and loaded."""

import io
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar, overload

from fairseq_align.aligners import DEFAULT_ENCODER, HUB_PREFIX, NETWORKS
from fairseq_align.aligners.ensemble import Ensemble
from fairseq_align.aligners.symmetrization import Symmetrization
from fairseq_align.apps.aligning import AlignmentJob, AlignOptions, Direction
from fairseq_align.apps.batches import TextExaminer
from fairseq_align.apps.documents import DocumentInput, align_sentences
from fairseq_align.apps.inputs import PairInput, Pairs, link_file
from fairseq_align.apps.parts import Part, Parts, opened
from fairseq_align.apps.translating import TranslateOptions
from fairseq_align.errors import InputError, UsageError
from fairseq_align.files.writing import atomically, require_vacant
from fairseq_align.formats.sentence_groups import SentenceGroup
from fairseq_align.formats.text_files import TextFiles
from fairseq_align.links.choice import HeadChoice
from fairseq_align.links.confidence import DEFAULT_THRESHOLD
from fairseq_align.links.link import FunctionWords
from fairseq_align.links.reader import LinkFile
from fairseq_align.links.symmetrize import ENSEMBLE, method_named, require_ensemble
from fairseq_align.storage.folder import Folder, write_folder
from fairseq_align.storage.loading import lacks_networks, load_parts
from fairseq_align.storage.manifest import Manifest
from fairseq_align.storage.options import LoadOptions
from fairseq_align.text.results import Alignment, Translation
from fairseq_align.text.segments import Segment
from fairseq_align.text.splitting import SAMPLE_LINES, Splitting
from fairseq_align.text.words import Pair

if TYPE_CHECKING:
    from fairseq_align.aligners.nmt.networks import Networks
    from fairseq_align.apps.checking import Check
    from fairseq_align.apps.translator import Translator
    from fairseq_align.links.survey import Survey
    from fairseq_align.view.scene import Attention

PathName = str | os.PathLike[str]
R = TypeVar("R")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A word aligner, which also translates if it has networks. `load` and `train` return one.

    A model can be pickled. One that came from disk pickles as its path and a digest of its files,
    so it is cheap to send to a worker process, and two equal models have the same hash.

    Attributes:
        name: what messages call the model.
        manifest: its languages and its default settings.
        ensemble: its components.
        options: those that it was loaded with.
        folder: the model folder that holds its networks, if there is one.
        location: the absolute name that loads it again, or None if it has not been saved.
        digest: of the files at `location`.
        translator: a pretrained translator that has learned no links, and so is no component.
    """

    name: str
    manifest: Manifest
    ensemble: Ensemble
    options: LoadOptions = LoadOptions()  # noqa: RUF009 (it is frozen)
    folder: Folder | None = None
    location: str | None = None
    digest: str = ""
    translator: "Networks | None" = None

    @classmethod
    def load(cls, name: str, options: LoadOptions) -> "Model":
        """Load a model. `fairseq_align.load` does the same with keyword arguments."""
        loaded = load_parts(name, options)
        return cls(
            name,
            loaded.manifest,
            loaded.ensemble,
            options.with_absolute_paths(),
            loaded.folder,
            loaded.location,
            loaded.digest,
            loaded.translator,
        )

    def save(self, out: PathName) -> "Model":
        """Write the components in use into the new model folder `out`, and return that model."""
        return self._write(Path(out), None)

    def export(self, out: PathName, *, precision: str = "float32") -> "Model":
        """Save the model with a CTranslate2 copy of its networks, and load that faster model.

        Args:
            precision: of the weights that translate: "float32", "float16" or "int8".
        """
        self._write(Path(out), precision)
        return load(out, device=self.options.device)

    @property
    def languages(self) -> tuple[str, str]:
        """The names of the source and the target language."""
        return self.manifest.languages

    def align(
        self,
        source: Segment,
        target: Segment,
        *,
        direction: Direction | None = None,
        symmetrize: str | None = None,
        threshold: float | None = None,
        markup: bool | None = None,
        tokenize: bool | None = None,
        split_punctuation: bool = False,
        function_words: FunctionWords | None = None,
    ) -> Alignment:
        """Link the words of one pair. Each side is a string, or a list of its tokens.

        Args:
            direction: "forward" or "reverse" returns the links of that direction alone. Links are
                in source-target order in every case.
            symmetrize: how to combine the two directions: ``"ensemble"``, or a heuristic such as
                ``"grow-diag-final-and"``. The default is the model's own method.
            threshold: the lowest confidence of a link, from 0 to 1.
            markup: True skips inline HTML and XLIFF tags, and False counts them as text. By
                default, text with tags is refused.
            tokenize: True splits both sides at ICU's word boundaries, and False only at spaces. By
                default, only a side in a script without spaces is segmented.
            split_punctuation: return "Paris," in raw text as the two words "Paris" and ",".
            function_words: "attach" links a word that has no counterpart, such as an article, with
                its phrase, and "skip" leaves it without a link. The default is the model's own.
        """
        options = AlignOptions(
            direction, symmetrize, threshold, markup, tokenize, split_punctuation, function_words
        )
        return next(self._job([(source, target)], options).alignments())

    def align_all(
        self, pairs: Pairs | Part, *, segment_each: bool = False, **options: Any
    ) -> Iterator[Alignment]:
        """Align many pairs, as a stream. This is much faster than calling `align` for each.

        Args:
            pairs: (source, target) tuples, the result of `read_pairs`, or one of `parts`.
            segment_each: decide for each pair whether it is in a script without spaces, and not
                once for all. ``split_punctuation=True`` does this too.
            options: those of `align`, and two more for files. ``shard=(i, n)`` aligns only the
                i-th of n equal parts. ``all_cores=True`` lets a long file use worker processes.
        """
        chosen = AlignOptions(**options)
        return self._job(pairs, chosen, segment_each or chosen.split_punctuation).alignments()

    def map_alignments(
        self, function: Callable[[Alignment], R], pairs: Pairs | Part, **options: Any
    ) -> Iterator[R]:
        """Return ``map(function, align_all(pairs, **options))``, but let any workers call it.

        With ``all_cores=True`` this is faster, since they need not send whole alignments back.
        """
        by_line = options.pop("segment_each", False) or options.get("split_punctuation", False)
        return self._job(pairs, AlignOptions(**options), by_line).mapped(function)

    def pharaoh_lines(
        self, pairs: Pairs | Part, *, possible: bool = False, **options: Any
    ) -> Iterator[str]:
        """Return only the links of `align_all`, as lines of Pharaoh format. This is faster still.

        Args:
            possible: write the attachments and the less sure links as ``1p2``.
        """
        return self._job(pairs, AlignOptions(**options)).pharaoh_lines(possible)

    def align_sentences(
        self,
        source: DocumentInput,
        target: DocumentInput,
        *,
        split: bool | None = None,
        languages: tuple[str, str] | None = None,
    ) -> list[SentenceGroup]:
        """Pair the sentences of two documents. Each sentence is in one group, in its own order.

        Args:
            source, target: each is a text as one string, a `pathlib.Path`, or a list of sentences.
            split: True finds the sentences in running text, and False takes each line as one
                sentence. By default, each text or file shows which it needs.
            languages: the codes of their languages, which help to recognize abbreviations.
        """
        return align_sentences(self._examiner(None), (source, target), split, languages)

    def check(
        self,
        pairs: Pairs | Part,
        *,
        markup: bool | None = None,
        tokenize: bool | None = None,
        all_cores: bool = False,
    ) -> Iterator["Check"]:
        """Score each pair from 0 to 1, and flag what looks wrong. `align_all` has the options."""
        return self.map_checks(
            lambda _, check: check, pairs, markup=markup, tokenize=tokenize, all_cores=all_cores
        )

    def map_checks(
        self,
        function: Callable[[int, "Check"], R],
        pairs: Pairs | Part,
        *,
        markup: bool | None = None,
        tokenize: bool | None = None,
        all_cores: bool = False,
    ) -> Iterator[R]:
        """Like `map_alignments`, for `check`. `function` gets a line's number and its result."""
        from fairseq_align.apps.checker import check_pairs

        text = opened(pairs, self.languages, markup)
        # A word that is skipped would count as not translated.
        symmetrization = self.symmetrization(function_words="attach")
        return check_pairs(function, self._examiner(tokenize), symmetrization, text, all_cores)

    def parts(self, pairs: Pairs, size: int = 20_000, *, markup: bool | None = None) -> Parts:
        """Cut a text into parts of `size` pairs, which can be sent to other processes or machines.

        `align_all`, `pharaoh_lines` and `check` take a part in place of pairs. The results of all
        the parts, in their order, are those of the whole text.
        """
        return Parts(pairs, self.languages, markup, size)

    @overload
    def translate(self, sentences: str, **options: Any) -> Translation: ...

    @overload
    def translate(self, sentences: Iterable[str], **options: Any) -> list[Translation]: ...

    def translate(
        self, sentences: str | Iterable[str], **options: Any
    ) -> Translation | list[Translation]:
        """Translate a sentence, or many. Links run from the given text to its translation.

        Keyword Args:
            reverse: translate from the model's target language into its source language.
            beam: the width of the search: by default 5, or a pretrained translator's own.
            terms: a glossary: a TSV, CSV or TBX file, or a mapping from terms to translations.
            copy_names: copy names that the model cannot spell.
            markup, tokenize, symmetrize, threshold: as in `align`.
        """
        if isinstance(sentences, str):
            return next(self.translate_all([sentences], **options))
        return list(self.translate_all(sentences, **options))

    def translate_all(
        self, sentences: Iterable[str] | TextFiles, **options: Any
    ) -> Iterator[Translation]:
        """Translate like `translate`, but as a stream. `sentences` may come from `read_pairs`."""
        return self._translator(TranslateOptions(**options)).translate_all(sentences)

    def translate_file(
        self,
        file: PathName | TextFiles,
        out: PathName,
        *,
        retranslate: bool = False,
        **options: Any,
    ) -> None:
        """Write a copy of an XLIFF, TMX or PO file with the translations that it lacks.

        Args:
            retranslate: also replace the translations that it has.
            options: as in `translate`.
        """
        self._translator(TranslateOptions(**options)).translate_file(file, out, retranslate)

    def probe(
        self,
        pairs: Pairs,
        gold: PathName | LinkFile,
        *,
        direction: Direction | None = None,
        symmetrize: str | None = None,
        markup: bool | None = None,
        tokenize: bool | None = None,
    ) -> list["Survey"]:
        """Score the links of every layer and head against `gold`, in each direction and in both."""
        self.networks("`probe`")
        from fairseq_align.apps.probe import probe  # imports torch

        text, examiner = PairInput(pairs, self.languages, markup), self._with_networks(tokenize)
        method = symmetrize and method_named(symmetrize, ensemble=False)
        return probe(examiner, text, link_file(gold), direction, method, self.manifest.symmetrize)

    def attention(self, pairs: Sequence[Pair]) -> Iterator["Attention"]:
        """Yield the attention between the words of each pair, for every layer and head."""
        self.networks("showing attention")
        from fairseq_align.apps.inspection import word_attention  # imports torch

        examiner = self._with_networks(tokenize=False)
        reading = examiner.examine(list(pairs[:SAMPLE_LINES]), ("the source", "the target"))
        return word_attention(examiner.ensemble_for(reading), pairs)

    def languages_of(self, pairs: Pairs) -> tuple[str, str]:
        """Return the model's languages, in the order in which `pairs` have them."""
        text = PairInput(pairs, self.languages, markup=False)
        sample = text.start()
        is_swapped = self._examiner(None).examine(sample, text.names, text.languages).is_swapped
        return self.languages[::-1] if is_swapped else self.languages

    def networks(self, feature: str) -> "Networks":
        """Return the networks, or raise an error that says that `feature` needs them."""
        networks = self.translator or self.ensemble.networks
        if networks is None:
            raise lacks_networks(self.name, feature)
        return networks

    def __repr__(self) -> str:
        student = ["student"] if self.ensemble.uses_student else []
        components = ", ".join([*self.ensemble.components, *student])
        return f"<Model {self.name!r}: {'-'.join(self.languages)}, with {components}>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.location is None:
            return _unpickle, (self.name, self.options, self._packed)
        return _unpickle, (self.location, self.options, self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._identity == other._identity

    def __hash__(self) -> int:
        return int(self._identity[:15], 16)  # unlike that of a string, the same in every process

    @cached_property
    def _identity(self) -> str:
        content = self._packed if self.location is None else self.digest.encode()
        return sha256(content + repr(self.options).encode()).hexdigest()

    @cached_property
    def _packed(self) -> bytes:
        """The model folder as a zip archive, for pickling a model that has not been saved."""
        packed = io.BytesIO()
        with TemporaryDirectory() as scratch, zipfile.ZipFile(packed, "w") as archive:
            self.save(folder := Path(scratch, "model"))
            for file in sorted(folder.iterdir()):
                archive.writestr(zipfile.ZipInfo(file.name), file.read_bytes())
        return packed.getvalue()

    def _job(
        self, pairs: Pairs | Part, options: AlignOptions, by_line: bool = False
    ) -> AlignmentJob:
        symmetrization = self.symmetrization(
            options.direction, options.symmetrize, options.threshold, options.function_words
        )
        text = opened(pairs, self.languages, options.markup)
        return AlignmentJob(
            self._examiner(options.tokenize, by_line), symmetrization, text, options
        )

    def _translator(self, options: TranslateOptions) -> "Translator":
        networks = self.networks("`translate`")
        from fairseq_align.apps.translator import Translator  # imports torch

        directions = self.ensemble.directions() if self.translator else networks.with_attention()
        symmetrization = self._choose(directions, options.symmetrize, options.threshold)
        examiner = self._with_networks(options.tokenize)
        return Translator(examiner, self.ensemble, self.languages, symmetrization, options)

    def _with_networks(self, tokenize: bool | None) -> TextExaminer:
        """Return an examiner whose ensemble has the networks, even if they make no links."""
        ensemble = self.ensemble.adding({NETWORKS: self.translator} if self.translator else {})
        return replace(self._examiner(tokenize), ensemble=ensemble)

    def _examiner(self, tokenize: bool | None, by_line: bool = False) -> TextExaminer:
        if tokenize is None and self.manifest.tokenize:
            tokenize = True
        languages = self.languages if self.options.check_languages else None
        splitting = Splitting(tokenize, self.manifest.unspaced, by_line)
        return TextExaminer(self.ensemble, splitting, languages)

    def symmetrization(
        self,
        direction: str | None = None,
        method: str | None = None,
        threshold: float | None = None,
        function_words: FunctionWords | None = None,
    ) -> Symmetrization:
        """Check these options of `align`, and take the model's defaults for those that are None."""
        directions = self.ensemble.directions(direction)
        if self.ensemble.networks:
            self.ensemble.networks.require_attention(directions)
        return self._choose(directions, method, threshold, function_words)

    def _choose(
        self,
        directions: list[str],
        method: str | None,
        threshold: float | None,
        function_words: FunctionWords | None = None,
    ) -> Symmetrization:
        own = self.manifest.threshold
        # The model's threshold was chosen together with its style, and for the ensemble.
        if own is None or function_words not in (None, self.manifest.function_words):
            own = DEFAULT_THRESHOLD
        chosen = Symmetrization.choose(directions, method, threshold, self.manifest.symmetrize, own)
        if self.options.encoder:  # the user asked for it, so it must not go unused
            require_ensemble(chosen.method or "")
        if function_words is None:
            function_words = self.manifest.function_words if chosen.method == ENSEMBLE else "attach"
        chosen = chosen.with_function_words(function_words)
        self.ensemble.require_kinds(chosen)
        return chosen

    def _write(self, out: Path, export_precision: str | None) -> "Model":
        if flags := self.options.heads.flags():
            raise UsageError(f"a model folder cannot keep {flags}. Load the model without that")
        require_vacant(out)
        has_networks = export_precision or self.translator or self.ensemble.networks
        networks = self.networks("`export`") if has_networks else None
        entry = None
        with atomically(out) as draft:
            draft.mkdir()
            if networks:
                from fairseq_align.storage.networks import write_networks  # imports torch

                entry = write_networks(
                    networks, self.folder, self.languages, draft, export_precision
                )
            written = write_folder(draft, self.manifest, self.ensemble, entry)
        folder = Folder(out.absolute(), written.manifest)
        return Model(
            str(out),
            folder.manifest,
            self.ensemble,
            LoadOptions(
                self.options.device,
                precision=self.options.precision,
                check_languages=self.options.check_languages,
            ),
            folder,
            str(folder.path),
            folder.digest(self.ensemble),
        )


def load(
    model: PathName,
    *,
    device: str | None = None,
    network_only: bool = False,
    encoder: PathName | bool | None = None,
    precision: str = "float32",
    check_languages: bool = True,
    read_layer: int | str | None = None,
    read_heads: tuple[int, ...] | str | None = None,
    read_step: str | None = None,
    data: PathName | None = None,
    sentencepiece_model: PathName | None = None,
    bpe_codes: PathName | None = None,
    languages: tuple[str, str] | None = None,
) -> Model:
    """Load a model.

    Args:
        model: a model folder, ``"labse"``, ``"hf:NAME"`` for another pretrained encoder or a
            pretrained translator, or fairseq checkpoints joined by ``:``.
        device: where to run, such as ``"cpu"`` or ``"cuda:1"``. By default, a GPU if there is one.
        network_only: leave out the folder's HMM and encoder.
        encoder: the hub name or the folder of an encoder to add. True adds LaBSE if the model has
            no encoder, and False leaves out the model's own.
        precision: ``"int8"`` makes the networks faster on some CPUs.
        check_languages: False takes any text to be in the model's languages, in their order.
        read_layer, read_heads, read_step: take links from other attention than the network's own.
        data: for checkpoints, the data folder that they were trained on.
        sentencepiece_model, bpe_codes: for checkpoints, their subword model if `data` lacks it.
        languages: the source and the target language, for a multilingual checkpoint or a
            pretrained translator.

    Raises:
        InputError: if the model is missing, damaged or from a later version.
    """
    options = LoadOptions(
        device,
        network_only,
        os.fspath(encoder) if isinstance(encoder, os.PathLike) else encoder,
        precision,
        HeadChoice(read_layer, read_heads, read_step),
        check_languages,
        data=Path(data) if data else None,
        sentencepiece_model=Path(sentencepiece_model) if sentencepiece_model else None,
        bpe_codes=Path(bpe_codes) if bpe_codes else None,
        languages=languages,
    )
    return Model.load(os.fspath(model), options)


def from_encoder(
    name: PathName = DEFAULT_ENCODER, *, tokenize: bool = False, device: str | None = None
) -> Model:
    """Load a pretrained encoder as a model, as ``load("hf:NAME")`` does.

    Args:
        tokenize: make ``tokenize=True`` the default of its methods.
    """
    return Model.load(HUB_PREFIX + os.fspath(name), LoadOptions(device, tokenize=tokenize))


def _unpickle(name: str, options: LoadOptions, content: str | bytes) -> Model:
    """This has no cache of its own, because dill would pickle a cached function by its code."""
    if isinstance(content, bytes):
        return _unpack(name, options, content)
    return _load_again(name, options, content)


@lru_cache(1)  # a pool of workers unpickles the model again for each task
def _load_again(location: str, options: LoadOptions, digest: str) -> Model:
    model = Model.load(location, options)
    if model.digest != digest:
        raise InputError(f"{location} has changed since this model was pickled. Load it again")
    return model


@lru_cache(1)
def _unpack(name: str, options: LoadOptions, packed: bytes) -> Model:
    with TemporaryDirectory() as scratch, zipfile.ZipFile(io.BytesIO(packed)) as archive:
        archive.extractall(scratch)
        model = replace(Model.load(scratch, options), name=name, folder=None, location=None)
    vars(model)["_packed"] = packed
    return model
