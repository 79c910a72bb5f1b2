"""Training the adapters and the classifier on gold links, as in AccAlign (Wang et al., 2022)."""

import random
import time
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from fairseq_align.aligners.classifier.fitting import POSSIBLE_WEIGHT
from fairseq_align.aligners.encoder.aligner import Encoder
from fairseq_align.aligners.encoder.classifier import ConvClassifier
from fairseq_align.aligners.encoder.features import LAST_LAYER, Features, batched, features, padded
from fairseq_align.aligners.encoder.states import WordStates
from fairseq_align.aligners.encoder.weights import RANK, SCALE, Weights
from fairseq_align.aligners.interface import Floats
from fairseq_align.files.progress import progress
from fairseq_align.links.link import PairLinks
from fairseq_align.runtime.importing import heavy_imports
from fairseq_align.runtime.memory import release_memory
from fairseq_align.runtime.streaming import runs
from fairseq_align.text.words import Pair

BATCH_PAIRS = 8
_WORDS_AT_ONCE = 200  # each word takes over a megabyte until its gradient is computed
_BATCH_TOKENS = 250  # small, so that short sentences are not padded to the length of long ones
_STEPS_BETWEEN_RELEASES = 4
_WARM_UP, _SOFTMAX_WEIGHT, _DECAY = 0.1, 0.3, 0.05
# Every linear layer gets an adapter, except the attention's keys, which have these names.
_NOT_ADAPTED = "key", "k_lin", "k_proj"
_READ_STATES = "classes.weight", "attention.project.weight"


class Example(NamedTuple):
    """A pair to learn from.

    Args:
        answers: ``(2, source, target)``: whether each link is right, and its weight in the loss.
        others: the posteriors of the other components, if the classifier is to see them.
    """

    pair: Pair
    answers: Tensor
    others: Floats | None = None

    @classmethod
    def of(cls, pair: Pair, links: PairLinks, others: Floats | None = None) -> "Example":
        """Return the example for a pair and its gold links. A possible link has a low weight."""
        answers = torch.zeros(2, *map(len, pair))
        answers[1] = 1
        for link in links.all:
            answers[(0, *link)] = 1
        for link in links.possible:
            answers[(1, *link)] = POSSIBLE_WEIGHT
        return cls(pair, answers, others)


class Rates(NamedTuple):
    """Peak learning rates. The classifier's layers that read states get a tenth of its rate."""

    adapters: float
    classifier: float


def batches(examples: Sequence[Example], epochs: int = 1) -> list[list[Example]]:
    """Group pairs of similar length into batches, and shuffle the batches with a fixed seed."""
    draw, found = random.Random(0), []
    for _ in range(epochs):
        order = sorted(examples, key=lambda e: sum(map(len, e.pair)) + 6 * draw.random())
        epoch = [order[n : n + BATCH_PAIRS] for n in range(0, len(order), BATCH_PAIRS)]
        found += draw.sample(epoch, len(epoch))
    return found


def tuned(
    encoder: Encoder,
    steps: Sequence[Sequence[Example]],
    rates: Rates,
    seconds: float | None = None,
) -> Weights:
    """Return the encoder's weights after training on the batches in `steps`.

    With `seconds`, the learning rate falls faster if needed, so that training ends in time.
    """
    began, count = time.monotonic(), len(steps)
    with heavy_imports():
        peft, model = import_module("peft"), encoder.pretrained.model()
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        config = peft.LoraConfig(r=RANK, lora_alpha=RANK * SCALE, target_modules=_adapted(model))
        model = peft.inject_adapter_in_model(config, model).eval().to(encoder.device)
        if encoder.weights.adapters:
            peft.set_peft_model_state_dict(model, dict(encoder.weights.adapters))
        tokenizer, joins_thai = encoder.pretrained.tokenizer, encoder.weights.joins_thai
        states = WordStates(tokenizer, model, encoder.can_join, _BATCH_TOKENS, joins_thai)
        dim = model.config.hidden_size
        classifier = encoder.weights.with_attention(dim).new_classifier(dim)
        adapters = [weight for weight in model.parameters() if weight.requires_grad]
        learner = Learner(classifier, adapters, rates)
        for step, batch in enumerate(progress(steps, "Tuning the encoder", count, " steps")):
            done = max((step + 0.5) / count, (time.monotonic() - began) / (seconds or float("inf")))
            if done >= 1:
                break
            sizes = [sum(map(len, example.pair)) for example in batch]
            for part in (batch[run] for run in runs(sizes, _WORDS_AT_ONCE)):
                sides = states([side.words for example in part for side in example.pair])
                seen = map(features, sides[::2], sides[1::2], (e.others for e in part))
                learner.learn(list(seen), [example.answers for example in part], sum(sizes))
            learner.step(done)
            if step % _STEPS_BETWEEN_RELEASES == 0:
                release_memory()
    adapted = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    learned = classifier.state_dict() if classifier else {}
    return Weights(adapted, learned, joins_thai, encoder.weights.kinds).rounded()


class Learner:
    """Trains with AdamW, at learning rates that rise linearly and then fall linearly."""

    def __init__(
        self, classifier: ConvClassifier | None, adapters: list[Tensor], rates: Rates
    ) -> None:
        self._classifier = classifier and classifier.train(rates.classifier > 0)
        self._has_adapters, self._is_flipped = bool(adapters), False
        own = dict(classifier.named_parameters()) if classifier and rates.classifier else {}
        wide = [own.pop(name) for name in _READ_STATES if name in own]
        groups = zip(
            (adapters, list(own.values()), wide),
            (rates.adapters, rates.classifier, rates.classifier / 10),
            strict=True,
        )
        self._optimizer = torch.optim.AdamW(
            [{"params": weights, "peak": rate} for weights, rate in groups if weights],
            weight_decay=_DECAY,
            fused=True,
        )

    def learn(self, pairs: Sequence[Features], answers: Sequence[Tensor], words: int) -> None:
        """Add the gradient for some pairs of a batch. `words` is the size of the whole batch."""
        seen, wanted = batched(pairs), padded(answers)
        if self._is_flipped:
            seen, wanted = seen.transposed(), wanted.mT
        (sum(self._losses(seen, *wanted.unbind(1)), torch.zeros(())) / words).backward()

    def step(self, done: float) -> None:
        """End a batch. `done` is the share of the training that is over."""
        for group in self._optimizer.param_groups:
            group["lr"] = group["peak"] * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            nn.utils.clip_grad_norm_(group["params"], 1)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._is_flipped = not self._is_flipped

    def _losses(self, seen: Features, chances: Tensor, weights: Tensor) -> Iterator[Tensor]:
        if self._classifier:
            logits = self._classifier.one_way(seen)
            yield binary_cross_entropy_with_logits(logits, chances, weights, reduction="sum")
        if self._has_adapters:  # a linked word's softmax should be highest on its partners
            links = chances * weights
            for softmax, dim in ((seen.forward, 1), (seen.reverse, 2)):
                on_partners = (softmax[:, LAST_LAYER] * (links > 0)).sum(dim)
                yield -_SOFTMAX_WEIGHT * ((on_partners + 1e-4).log() * links.amax(dim)).sum()


def _adapted(model: Any) -> list[str]:
    layers = (name for name, module in model.named_modules() if isinstance(module, nn.Linear))
    return [name for name in layers if not name.endswith(_NOT_ADAPTED)]
