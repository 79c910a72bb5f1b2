"""Which languages a pretrained translator has, and the tokens that tell it which to use."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from babel.core import get_global

from fairseq_align.errors import InputError, UsageError
from fairseq_align.formats.text_files import UNNAMED
from fairseq_align.models.hf.files import TranslatorFiles
from fairseq_align.text.languages import coded_language, language, tag

_TASK = re.compile(r"translation_(\w+)_to_(\w+)")  # T5
_NLLB_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
_TARGET_TAG = re.compile(r">>([\w-]+)<<|<2([\w-]+)>")  # OPUS-MT and MADLAD
_MOST_LISTED = 12


class Direction(NamedTuple):
    """How a translator is asked for one pair of languages. The ids are those of its tokenizer.

    Args:
        after_source: begins with the end of the sentence.
        before_target: the decoder's first input, and the tokens that it is forced to write next.
        generation: transformers' settings for translating.
    """

    languages: tuple[str, str]
    before_source: list[int]
    after_source: list[int]
    before_target: list[int]
    generation: Any


def choose_direction(files: TranslatorFiles, tokenizer: Any, wanted: tuple[str, str]) -> Direction:
    """Return the direction for two languages, or refuse them.

    A language may be empty or `UNNAMED` if the translator has only one on that side.
    """
    name, generation = files.spec.name, files.generation_config()
    source, target = ("" if each in UNNAMED else each for each in wanted)
    prompt: list[int] = []
    start, first = generation.decoder_start_token_id, generation.forced_bos_token_id

    if tasks := _translation_tasks(files):
        own_source = _choose(name, "source", source, {pair[0] for pair in tasks})
        own_target = _choose(name, "target", target, {b for a, b in tasks if a == own_source})
        settings = dict(tasks[own_source, own_target])
        prompt = tokenizer.encode(settings.pop("prefix", "").strip(), add_special_tokens=False)
        generation.update(**settings)
    elif tokens := _language_tokens(tokenizer):
        # A model that was fine-tuned for one target language has that token in its settings.
        fixed = {code for code, token in tokens.items() if token in (start, first)}
        own_source = tokenizer.src_lang = _choose(name, "source", source, tokens)
        own_target = _choose(name, "target", target, fixed or tokens)
        if files.config.model_type == "mbart" and not tokenizer.prefix_tokens:  # not mBART-50
            start, first = tokens[own_target], None
        else:
            first = tokens[own_target]
    else:
        sources, targets = (_declared(tokenizer, side) for side in ("source", "target"))
        # OPUS-MT names a group of source languages, such as ROMANCE, but not its members.
        is_group = not all(map(coded_language, sources))
        own_source = _choose(name, "source", source, () if is_group and source else sources)
        tags = _target_tags(tokenizer)
        if any(coded_language(code) and not _matches(code, tags) for code in targets):
            tags = {}  # the vocabulary has them only because other models share it
        own_target = _choose(name, "target", target, tags or targets)
        prompt = [tags[own_target]] if tags else []

    around, end = tokenizer.encode(""), tokenizer.eos_token_id
    start = generation.bos_token_id if start is None else start
    if end not in around or start is None:
        raise InputError(f"{name} has no tokens for the start and the end of a sentence")
    generation.update(decoder_start_token_id=start, forced_bos_token_id=first, do_sample=False)
    return Direction(
        (source or own_source, target or own_target),
        [*around[: around.index(end)], *prompt],
        around[around.index(end) :],
        [start] if first is None else [start, first],
        generation,
    )


def special_ids(tokenizer: Any) -> set[int]:
    """Return the ids that are never text, such as language tokens. ``<unk>`` is not among them."""
    named = (*_language_tokens(tokenizer).values(), *_target_tags(tokenizer).values())
    return {*tokenizer.all_special_ids, *named} - {tokenizer.unk_token_id}


def _translation_tasks(files: TranslatorFiles) -> dict[tuple[str, str], dict[str, Any]]:
    tasks = getattr(files.config, "task_specific_params", None) or {}
    if tasks and not any(name.startswith("translation") for name in tasks):
        raise InputError(f"{files.spec.name} is for {', '.join(tasks)}, and not for translation")
    return {(pair[1], pair[2]): tasks[pair[0]] for pair in map(_TASK.fullmatch, tasks) if pair}


def _language_tokens(tokenizer: Any) -> dict[str, int]:
    """Return the id of each language in M2M100, NLLB and mBART, which mark both sides."""
    if not hasattr(tokenizer, "src_lang"):
        return {}
    added = tokenizer.get_added_vocab().items()
    of_nllb = {token: index for token, index in added if _NLLB_TOKEN.fullmatch(token)}
    return getattr(tokenizer, "lang_code_to_id", of_nllb)


def _target_tags(tokenizer: Any) -> dict[str, int]:
    """Return the id of each tag that chooses the target language from the start of the source."""
    found = ((_TARGET_TAG.fullmatch(token), n) for token, n in tokenizer.get_vocab().items())
    return {match[1] or match[2]: index for match, index in found if match}


def _declared(tokenizer: Any, side: str) -> list[str]:
    return re.findall(r"\w+", getattr(tokenizer, f"{side}_lang", None) or "")


def _choose(name: str, side: str, wanted: str, codes: Collection[str]) -> str:
    """Return the one of a translator's `codes` that the user means. No codes allow any language."""
    found = _matches(wanted, codes) if wanted else list(codes)
    if len(found) == 1 or (wanted and not codes):
        return found[0] if found else wanted
    option = f"--{side}-lang (in Python, `languages`)"
    if not codes:
        raise UsageError(f"{name} does not say what its {side} language is. Name it with {option}")
    listed = sorted(found or codes)
    choices = ", ".join(listed[:_MOST_LISTED])
    if len(listed) > _MOST_LISTED:
        choices += f" and {len(listed) - _MOST_LISTED} more"
    if found:
        raise UsageError(f"{name} has the {side} languages {choices}. Choose one with {option}")
    way = "from" if side == "source" else "into"
    raise UsageError(
        f"{name} does not translate {way} {wanted}, only {way} {choices}. Use another "
        f"translator, or name the language with {option}"
    )


def _matches(wanted: str, codes: Collection[str]) -> list[str]:
    """Find "fr" as fr_XX or fra_Latn, and "zh-TW" as zho_Hant, but never as zh_CN."""
    if exact := [code for code in codes if tag(code) == tag(wanted)]:
        return exact
    same = [code for code in codes if _language(code) == _language(wanted)]
    if len(same) == 1 and "-" not in tag(wanted):
        return same
    return [code for code in same if _script(code) == _script(wanted)]


def _language(code: str) -> str:
    """Return the language of a code. Standard Arabic (arb) counts as Arabic, and so on."""
    base = tag(code).partition("-")[0]
    return language(get_global("language_aliases").get(base, base))


def _script(code: str) -> str:
    """Return the script that a code names, or else the usual one of its language and region."""
    parts, likely = tag(code).split("-")[1:], get_global("likely_subtags")
    names = [f"{_language(code)}_{part.upper()}" for part in parts] + [_language(code)]
    usual = (tag(likely[name]).split("-")[1] for name in names if name in likely)
    return next((part for part in (*parts, *usual) if len(part) == 4), "")
