"""The two halves of a transformers model, behind the interfaces of fairseq's encoder and decoder.

They take the ids of fairseq's dictionaries. The task prefix and the language tokens are added here
and taken out of every result, so to the rest of the plugin this is a plain translator.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import Any, NamedTuple

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder, FairseqIncrementalDecoder
from torch import Tensor, nn

from fairseq_align.errors import InputError
from fairseq_align.models.decoder_pass import log_attention
from fairseq_align.models.hf.languages import Direction

_CROSS_ATTENTION = "encoder_attn", "EncDecAttention", "cross_attention"
_IMPOSSIBLE = -1e3  # the logit of <s> in a translator that has no such token


class Encoded(NamedTuple):
    """The encoder's result.

    Args:
        states, mask: ``(batch, positions, dim)`` and ``(batch, positions)``, as in transformers.
        tokens: fairseq's ids, ``(batch, source)``.
        places: the position of each of those in `states`.
    """

    states: Tensor
    mask: Tensor
    tokens: Tensor
    places: Tensor


class _Half(nn.Module):
    ids: Tensor
    network: Any
    dictionary: Dictionary

    def wrap(self, network: Any, ids: list[int | None], direction: Direction, limit: int) -> None:
        """`ids` has the tokenizer's id for each of fairseq's. `limit` counts all positions."""
        vars(self)["network"] = network  # not as a submodule, since the whole model owns it
        self.direction, self.limit = direction, limit
        self.absent = [n for n, index in enumerate(ids) if index is None]
        self.register_buffer("ids", torch.tensor([index or 0 for index in ids]), persistent=False)


class Encoder(_Half, FairseqEncoder):
    """Takes a batch with padding on either side."""

    left_pad = False

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None) -> Encoded:
        """Encode ``(batch, source)`` ids."""
        before, after = self.direction.before_source, self.direction.after_source[1:]
        is_real = src_tokens.ne(self.dictionary.pad())
        rows = [
            torch.cat([ids.new_tensor(before), ids[real], ids.new_tensor(after)])
            for ids, real in zip(self.ids[src_tokens], is_real, strict=True)
        ]
        # Some families count positions from the left, whatever the mask says.
        ids = nn.utils.rnn.pad_sequence(rows, True, int(self.ids[self.dictionary.pad()]))
        mask = nn.utils.rnn.pad_sequence(list(map(torch.ones_like, rows)), True)
        states = self.network.get_encoder()(input_ids=ids, attention_mask=mask)[0]
        return Encoded(states, mask, src_tokens, (is_real.cumsum(1) - 1).clamp_min(0) + len(before))

    def reorder_encoder_out(self, encoder_out: Encoded, new_order: Tensor) -> Encoded:
        """Select the sentences `new_order`."""
        return Encoded(*(part.index_select(0, new_order) for part in encoder_out))

    def max_positions(self) -> int:
        """Return the most tokens that a source may have, with the end of the sentence."""
        return self.limit - len(self.direction.before_source) - len(self.direction.after_source) + 1


class _Record(NamedTuple):
    """The inputs of the cross-attention so far. The pass ends when it has `stop_at` of them."""

    queries: list[Tensor]
    stop_at: int | None


class _DeepEnough(Exception):  # noqa: N818 (it is no error)
    """Ends a decoder pass. transformers has no other way to skip the upper layers."""


_record: ContextVar[_Record | None] = ContextVar("record", default=None)


def _record_queries(module: nn.Module, args: Any, options: dict[str, Any]) -> None:
    if record := _record.get():
        record.queries.append(args[0] if args else options["hidden_states"])
        if len(record.queries) == record.stop_at:
            raise _DeepEnough


class Decoder(_Half, FairseqIncrementalDecoder):
    """Takes a batch with padding on the right."""

    output_projection = None  # a family may scale the logits, or add a bias to them

    def __init__(self, dictionary: Dictionary, network: Any) -> None:
        super().__init__(dictionary)
        modules = network.get_decoder().named_modules()
        found = tuple(module for name, module in modules if name.endswith(_CROSS_ATTENTION))
        if not found or network.config.model_type == "fsmt":  # whose batches are laid out by time
            raise InputError(
                f"the attention of {network.config.model_type} models cannot be read. Translate "
                "with transformers, and then use `fairseq-align align` or `project`"
            )
        self.attentions = found
        self.heads: int = getattr(found[0], "num_heads", None) or found[0].n_heads
        for module in found:
            module.register_forward_pre_hook(_record_queries, with_kwargs=True)
        is_renamed = "cache" in inspect.signature(network.forward).parameters
        self._cache_option = "cache" if is_renamed else "past_key_values"

    def forward(
        self, prev_output_tokens: Tensor, encoder_out: Encoded, incremental_state: Any = None
    ) -> tuple[Tensor, None]:
        """Return ``(batch, target, vocabulary)`` logits, and None in place of attention."""
        ids, options = self._input(prev_output_tokens), {"use_cache": False}
        steps = prev_output_tokens.size(1)
        if incremental_state is not None:
            if "cache" not in incremental_state:
                library = import_module("transformers")
                halves = library.DynamicCache(), library.DynamicCache()
                incremental_state["cache"] = library.EncoderDecoderCache(*halves)
            cache = incremental_state["cache"]
            ids, steps = ids[:, cache.get_seq_length() :], 1
            options = {"use_cache": True, self._cache_option: cache}
        logits = self._run(ids, encoder_out, **options)[:, -steps:].index_select(2, self.ids)
        logits[..., self.absent] = _IMPOSSIBLE
        return logits, None

    def reorder_incremental_state(self, incremental_state: Any, new_order: Tensor) -> None:
        """Follow beam search as it reorders its hypotheses."""
        incremental_state["cache"].reorder_cache(new_order)

    def max_positions(self) -> int:
        """Return the most tokens that a target may have, with the end of the sentence."""
        return self.limit - len(self.direction.before_target) + 1

    @contextmanager
    def recording(self, stop_at: int | None = None) -> Iterator[list[Tensor]]:
        """Collect the input of each layer's cross-attention, ``(batch, target, dim)``."""
        queries: list[Tensor] = []
        token = _record.set(_Record(queries, stop_at))
        try:
            with suppress(_DeepEnough):
                yield queries
        finally:
            _record.reset(token)
        queries[:] = [states[:, len(self.direction.before_target) - 1 :] for states in queries]

    def query_states(
        self, tokens: Tensor, encoded: Encoded, depth: int, full_context: bool
    ) -> list[Tensor]:
        """Run only the lowest `depth` layers, and return what `recording` collects."""
        ids, mask = self._input(tokens), None
        if full_context:  # transformers adds no causal mask to one of four dimensions
            is_padding = ids.eq(self.ids[self.dictionary.pad()])
            is_padding[:, 0] = False  # some families start the decoder with their padding token
            mask = is_padding.to(encoded.states) * torch.finfo(encoded.states.dtype).min
            mask = mask[:, None, None].expand(-1, 1, ids.size(1), -1)
        with self.recording(depth) as queries:
            self._run(ids, encoded, decoder_attention_mask=mask, use_cache=False)
        return queries

    def cross_attention(self, layer: int, states: Tensor, encoded: Encoded) -> Tensor:
        """Return a layer's log attention before dropout: ``(batch, heads, target, source)``."""
        module = self.attentions[layer]
        q, k = (module.q, module.k) if hasattr(module, "q") else (module.q_proj, module.k_proj)
        queries = q(states).transpose(0, 1) * getattr(module, "scaling", 1)
        keys = k(encoded.states).transpose(0, 1)
        queries, keys = (x.unflatten(-1, (self.heads, -1)) for x in (queries, keys))
        found = log_attention(queries, keys, encoded.mask.eq(0))
        return found.take_along_dim(encoded.places[:, None, None], dim=3)

    def _input(self, tokens: Tensor) -> Tensor:
        start = tokens.new_tensor(self.direction.before_target).expand(len(tokens), -1)
        return torch.cat([start, self.ids[tokens[:, 1:]]], dim=1)

    def _run(self, ids: Tensor, encoded: Encoded, **options: Any) -> Tensor:
        inputs = {"encoder_outputs": (encoded.states,), "attention_mask": encoded.mask}
        return self.network(decoder_input_ids=ids, **inputs, **options).logits
