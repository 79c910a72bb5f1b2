"""Tiny random translators of each family, with real tokenizers that know the toy text."""

import io
import json
import re

import pytest
import sentencepiece
import torch

from support.paths import ENGLISH, FRENCH, lines

transformers = pytest.importorskip("transformers")

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
PREFIX = "to French: "
SIZES = {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in {"layers": 2, "attention_heads": 2, "ffn_dim": 8}.items()
} | {"d_model": 16, "max_position_embeddings": 64, "init_std": 0.5}

# For English to French: what transformers' documentation puts before the text, the tokenizer's
# languages, and the option of `generate` that takes the target language's token.
USAGE = {
    "marian": ("", None, None),
    "marian-tags": (">>fra<< ", None, None),
    "m2m100": ("", ("en", "fr"), "forced_bos_token_id"),
    "nllb": ("", ("eng_Latn", "fra_Latn"), "forced_bos_token_id"),
    "mbart": ("", ("en_XX", "fr_XX"), "decoder_start_token_id"),
    "mbart50": ("", ("en_XX", "fr_XX"), "forced_bos_token_id"),
    "t5": (PREFIX, None, None),
}


def _pieces(path, *files):
    """Write a sentencepiece model, and return its pieces."""
    model, text = io.BytesIO(), [line for file in files for line in lines(file)]
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*text, PREFIX + "10 2.'"]),
        model_writer=model,
        vocab_size=90,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        num_threads=1,
        minloglevel=2,
    )
    path.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return processor.id_to_piece(list(range(3, len(processor))))


def _vocabulary(path, tokens):
    path.write_text(json.dumps({token: n for n, token in enumerate(dict.fromkeys(tokens))}))
    return str(path)


def _marian(folder, has_tags):
    models = folder / "source.spm", folder / "target.spm"
    source, target = (
        ["</s>", "<unk>", "<pad>", *_pieces(models[0], ENGLISH)],
        _pieces(models[1], FRENCH),
    )
    options = {"source_lang": "en", "target_lang": "fr"}
    if has_tags:  # and a vocabulary for each side
        own = _vocabulary(folder / "target_vocab.json", [*source[:3], *target])
        options |= {"target_lang": "ROMANCE", "separate_vocabs": True, "target_vocab_file": own}
    tokens = [*source, ">>fra<<", ">>spa<<"] if has_tags else [*source, *target]
    vocabulary = _vocabulary(folder / "vocab.json", tokens)
    tokenizer = transformers.MarianTokenizer(*map(str, models), vocabulary, **options)
    ids = {
        "eos_token_id": 0,
        "forced_eos_token_id": 0,
        "pad_token_id": 2,
        "decoder_start_token_id": 2,
    }
    if has_tags:
        ids |= {"decoder_vocab_size": 3 + len(target), "share_encoder_decoder_embeddings": False}
    return tokenizer, transformers.MarianConfig(vocab_size=len(tokenizer), **ids, **SIZES)


def _tokenizer_and_config(folder, family):
    if family.startswith("marian"):
        return _marian(folder, family == "marian-tags")
    pieces = _pieces(model := folder / "sentencepiece.bpe.model", ENGLISH, FRENCH)
    if family == "m2m100":
        vocabulary = _vocabulary(folder / "vocab.json", SPECIAL + pieces)
        tokenizer = transformers.M2M100Tokenizer(vocabulary, str(model))
        return tokenizer, transformers.M2M100Config(vocab_size=len(pieces) + 112, **SIZES)
    model.unlink()
    if family == "nllb":
        tokens = SPECIAL + [piece for piece in pieces if len(piece) == 1] + ["\u2581l", "\u2581t"]
        vocabulary = {token: n for n, token in enumerate(dict.fromkeys(tokens))}
        tokenizer = transformers.NllbTokenizer(vocabulary, [("\u2581", "l"), ("\u2581", "t")])
        return tokenizer, transformers.M2M100Config(vocab_size=len(tokenizer), **SIZES)
    if family == "t5":
        scored = [(token, -1.0) for token in ["<pad>", "</s>", "<unk>", *pieces]]
        tokenizer = transformers.T5Tokenizer(scored, extra_ids=0)
        tasks = {
            "translation_en_to_fr": {"prefix": PREFIX, "num_beams": 2},
            "translation_en_to_de": {"prefix": "to German: "},
        }
        sizes = {"d_model": 16, "d_kv": 4, "d_ff": 8, "num_layers": 2, "num_heads": 2}
        return tokenizer, transformers.T5Config(
            vocab_size=len(tokenizer) + 3,  # as in the real one, some rows have no token
            decoder_start_token_id=0,
            initializer_factor=1.5,
            task_specific_params=tasks,
            **sizes,
        )
    kind = transformers.MBartTokenizer if family == "mbart" else transformers.MBart50Tokenizer
    tokenizer = kind([(token, -1.0) for token in SPECIAL + pieces + ["en_XX"]])
    config = transformers.MBartConfig(vocab_size=len(tokenizer), decoder_start_token_id=2, **SIZES)
    return tokenizer, config


def save_translator(folder, family):
    """Its settings make it write a few ordinary tokens, and then end the sentence."""
    tokenizer, config = _tokenizer_and_config(folder, family)
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    tokens = getattr(tokenizer, "target_encoder", None) or tokenizer.get_vocab()
    words = [n for token, n in tokens.items() if token.lstrip("\u2581").isalpha()]
    usable = {*words, tokenizer.eos_token_id}
    languages = getattr(tokenizer, "lang_code_to_id", {}).get, tokens.get
    usable |= {find(code) for find in languages for code in ("fr", "en", "fra_Latn", "fr_XX")}
    rows = range(model.get_output_embeddings().out_features)
    model.generation_config.update(
        suppress_tokens=[n for n in rows if n not in usable],
        no_repeat_ngram_size=2,
        sequence_bias=[[[tokenizer.eos_token_id], 100.0]],
        min_length=8,
        num_beams=3,
        max_length=40,
    )
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


class Reference:
    """A translator, used from English to French as transformers' documentation says."""

    def __init__(self, folder, family):
        self.model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            folder, attn_implementation="eager"
        )
        self.tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.prefix, languages, option = USAGE[family]
        self.options = {"num_beams": 2} if family == "t5" else {}
        if languages:
            tokenizer.src_lang, tokenizer.tgt_lang = languages
            token = "__fr__" if family == "m2m100" else languages[1]
            self.options[option] = tokenizer.convert_tokens_to_ids(token)

    def translate(self, text, **options):
        batch = self.tokenizer(self.prefix + text, return_tensors="pt")
        (ids,) = self.model.generate(**batch, **self.options | options)
        text = self.tokenizer.decode(ids[1:], skip_special_tokens=True)
        return re.sub(r"__\w\w__", "", text).strip()  # M2M100's languages

    @torch.no_grad()
    def read(self, source, target):
        batch = self.tokenizer(self.prefix + source, text_target=target, return_tensors="pt")
        return self.model(**batch, output_attentions=True)
