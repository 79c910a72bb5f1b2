"""Training a student on its teacher's link probabilities."""

import math
import time
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from fairseq_align.aligners.classifier.model import LinkClassifier
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.interface import LinkProbabilities
from fairseq_align.aligners.student.graph import Evidence, Graph, Vocabulary, graph_of
from fairseq_align.aligners.student.model import Student
from fairseq_align.aligners.student.network import EMBEDDINGS, logits, shapes
from fairseq_align.files.progress import progress

Example = tuple[Evidence, LinkProbabilities]

_EPOCHS, _BATCH_PAIRS, _WARM_UP_STEPS = 6, 16, 20
_LEARNING_RATE, _WEIGHT_DECAY = 0.01, 0.2
_WORD_DROPOUT, _FEATURE_DROPOUT = 0.3, 0.2


def fit(
    examples: Sequence[Example],
    vocabulary: Vocabulary,
    hmm: Hmm,
    classifier: LinkClassifier,
    seconds: float = math.inf,
) -> Student:
    """Return a student that has learned from `examples`, in about `seconds` at most."""
    batches: list[tuple[Graph, Tensor]] = []
    for first in range(0, len(examples), _BATCH_PAIRS):
        evidence, answers = zip(*examples[first : first + _BATCH_PAIRS], strict=True)
        hides_rare = len(batches) % 2 == 1
        graph, cells = graph_of(evidence, vocabulary, hmm, classifier, hides_rare)
        targets = [
            np.array([(matrix if each is None else each).ravel()[own] for each in (matrix, kinds)])
            for (matrix, kinds), own in zip(answers, cells, strict=True)
        ]
        batches.append((Graph(*map(torch.from_numpy, graph)), torch.tensor(np.hstack(targets))))

    random = torch.Generator().manual_seed(0)
    weights = {
        name: (2 * torch.rand(shape, generator=random) - 1) / math.sqrt(shape[name == EMBEDDINGS])
        for name, shape in shapes(len(vocabulary.frequent)).items()
    }
    weights["out"].zero_()
    learned = [each.requires_grad_() for each in weights.values()]
    optimizer = torch.optim.AdamW(learned, weight_decay=_WEIGHT_DECAY, fused=True)
    order = torch.cat([torch.randperm(len(batches), generator=random) for _ in range(_EPOCHS)])
    began = time.monotonic()
    for step, n in enumerate(progress(order.tolist(), "Student", len(order), " batches")):
        done = max(step / len(order), (time.monotonic() - began) / seconds)
        if done >= 1:
            break
        rate = _LEARNING_RATE * min((step + 1) / _WARM_UP_STEPS, 1) * (1 - done)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        graph, wanted = batches[n]
        with torch.enable_grad():
            _loss(graph, wanted, weights, random).backward()
        optimizer.step()
    arrays = {name: each.detach().numpy() for name, each in weights.items()}
    return Student(vocabulary, arrays, knows_kinds=examples[0][1].translations is not None)


def _loss(
    graph: Graph, targets: Tensor, weights: dict[str, Tensor], random: torch.Generator
) -> Tensor:
    """`targets` is ``(2, links)``, as the logits are. The kind of a wrong link does not matter."""
    table = weights[EMBEDDINGS]
    is_hidden = torch.rand(graph.embedded.shape, generator=random) < _WORD_DROPOUT
    rows = torch.where(is_hidden, len(table) - 2 + graph.embedded % 2, graph.embedded)
    words = torch.hstack([graph.words, table[rows].sum(1)])
    is_kept = torch.rand(words.shape, generator=random) >= _FEATURE_DROPOUT
    links, kinds = logits(graph, words * is_kept / (1 - _FEATURE_DROPOUT), weights, _layer)
    of_kinds = binary_cross_entropy_with_logits(kinds, targets[1], targets[0])
    return binary_cross_entropy_with_logits(links, targets[0]) + of_kinds / 2


def _layer(inputs: Tensor, indices: Tensor, weights: Tensor) -> Tensor:
    joined = pad(inputs, (0, 0, 1, 0)).index_select(0, indices.flatten() + 1)
    return torch.addmm(weights[-1], joined.view(len(indices), len(weights) - 1), weights[:-1])
