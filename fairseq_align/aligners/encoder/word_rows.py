"""Vectors of words without their context, from an encoder's embedding table alone."""

from collections.abc import Sequence
from itertools import accumulate, chain

import torch
from torch.nn.functional import embedding_bag, normalize

from fairseq_align.aligners.encoder.aligner import Encoder
from fairseq_align.aligners.interface import Floats

_LONGEST_WORD = 100  # characters


@torch.no_grad()
def word_rows(encoder: Encoder, words: Sequence[str]) -> Floats:
    """Return ``(words, dim)``: the mean of the rows of each word's subwords. No layer is run."""
    tokenizer, model = encoder.pretrained.tokenizer, encoder.states.model
    texts = [word[:_LONGEST_WORD] for word in words]
    found = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
    ids = [own or [tokenizer.unk_token_id] for own in found]
    subwords, places = torch.tensor(list(chain(*ids))).unique(return_inverse=True)
    rows = normalize(model.get_input_embeddings()(subwords.to(model.device)).cpu())
    starts = torch.tensor(list(accumulate(map(len, ids[:-1]), initial=0)))
    return embedding_bag(places, rows, starts).numpy()
