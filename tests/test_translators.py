"""Translators from transformers: used as they are, and taught links."""

import json
import pickle
import shlex
import shutil
from functools import cache

import pytest
import torch
from support.commands import TRAINING, WITH_LINKS, cli, fairseq, printed
from support.paths import DATA, ENGLISH, FRENCH, GOLD, ROOT, lines, manifest
from support.translators import USAGE, Reference, save_translator

import fairseq_align
from fairseq_align import InputError, UsageError
from fairseq_align.generation.hf_search import HfSearch
from fairseq_align.generation.unknown_tokens import with_copies, with_letters
from fairseq_align.models.hf.languages import _matches
from fairseq_align.text.words import split_words

PAIRS = list(zip(lines(ENGLISH), lines(FRENCH), strict=True))
FIXTURE = ROOT / "tests/fixtures/format-5-translator"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return cache(lambda family: save_translator(tmp_path_factory.mktemp(family), family))


@pytest.fixture(scope="module")
def loaded(saved):
    return cache(lambda family: load(saved(family)))


def load(folder, languages=("en", "fr")):
    return fairseq_align.load(f"hf:{folder}", encoder=False, languages=languages)


def changed(folder, copy, file, **settings):
    shutil.copytree(folder, copy)
    (copy / file).write_text(json.dumps(json.loads((copy / file).read_text()) | settings))
    return copy


def batch(network, pairs):
    """Ids as fairseq's task makes them, with the sources padded on the left."""
    halves = network.encoder, network.decoder
    sources, targets = (
        [list(map(half.dictionary.index, side.split(split_words(t)).tokens)) for t in texts]
        for half, side, texts in zip(halves, network.subwords, zip(*pairs), strict=True)  # noqa: B905
    )
    pad = torch.nn.utils.rnn.pad_sequence
    return (
        pad([torch.tensor([*ids, 2]) for ids in sources], True, 1, "left"),
        pad([torch.tensor([2, *ids]) for ids in targets], True, 1),
    )


@pytest.mark.parametrize("family", USAGE)
def test_each_family_has_the_logits_attention_and_translations_of_transformers(
    family, saved, loaded
):
    model, reference = loaded(family), Reference(saved(family), family)
    network, pairs = model.networks("").pretrained, PAIRS[:3]
    source, target = batch(network, pairs)
    assert source.eq(1).any() and target.eq(1).any()
    logits, _ = network(source, None, target)
    attention = network.every_layer(target, network.encoder(source), 2)[1].exp()
    frame = network.direction
    for n, pair in enumerate(pairs):
        expected, columns, rows = reference.read(*pair), source[n].ne(1), int(target[n].ne(1).sum())
        top, left = len(frame.before_target) - 1, len(frame.before_source)
        theirs = expected.logits[0, top : top + rows, network.decoder.ids[1:]]
        assert torch.allclose(logits[n, :rows, 1:], theirs, atol=2e-3)
        theirs = expected.cross_attentions[1][0, :, top : top + rows, left : left + columns.sum()]
        assert torch.allclose(attention[n, :, :rows][..., columns], theirs, atol=2e-3)

    encoded, state = network.encoder(source), {}
    steps = [network.decoder(target[:, :n], encoded, state)[0] for n in (1, 2, 3)]
    assert torch.allclose(torch.cat(steps, 1), logits[:, :3], atol=2e-3)

    texts = [text for text, _ in pairs]
    expected = list(map(reference.translate, texts))
    assert [found.text for found in model.translate(texts)] == expected and len(set(expected)) > 1
    assert model.translate(texts[0], beam=1).text == reference.translate(texts[0], num_beams=1)


@pytest.mark.parametrize(
    ("family", "languages", "message"),
    [
        ("marian", ("en", "de"), "does not translate into de, only into fr"),
        ("marian", ("fr", "en"), "does not translate from fr, only from en"),
        ("marian-tags", None, "target languages fra, spa. Choose one with --target-lang"),
        ("t5", ("en", "ja"), "does not translate into ja, only into de, fr"),
        ("m2m100", ("", "fr"), "and 88 more. Choose one with --source-lang"),
        ("mbart", ("en", "sw"), "does not translate into sw"),
    ],
)
def test_other_languages_are_refused_by_name(family, languages, message, saved):
    with pytest.raises(UsageError, match=message):
        load(saved(family), languages)


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("fr", ["fra_Latn"]),
        ("fr-CA", ["fra_Latn"]),
        ("ar", ["arb_Arab"]),
        ("zh", ["zho_Hans"]),
        ("zh-TW", ["zho_Hant"]),
        ("arb_Latn", ["arb_Latn"]),
        ("sr-Latn", []),
    ],
)
def test_a_language_is_found_in_its_own_script(wanted, found):
    codes = ["fra_Latn", "arb_Arab", "arb_Latn", "ary_Arab", "zho_Hans", "zho_Hant", "srp_Cyrl"]
    assert _matches(wanted, codes) == found


def test_a_forced_target_language_is_the_only_one(saved, loaded, tmp_path):
    french = loaded("nllb").networks("").pretrained.direction.before_target[1]
    folder = changed(
        saved("nllb"), tmp_path / "tuned", "generation_config.json", forced_bos_token_id=french
    )
    assert load(folder, ("en", "")).languages == ("en", "fra_Latn")
    with pytest.raises(UsageError, match="into de, only into fra_Latn"):
        load(folder, ("en", "de"))


def test_only_a_multilingual_translator_has_a_reverse(saved, loaded):
    backwards = load(saved("m2m100"), ("fr", "en")).translate(PAIRS[0][1]).text
    assert loaded("m2m100").translate(PAIRS[0][1], reverse=True).text == backwards
    with pytest.raises(UsageError, match="does not translate from fr"):
        loaded("marian").translate(PAIRS[0][1], reverse=True)


def test_nothing_is_cut_off_in_silence(saved, loaded, tmp_path, caplog):
    short = changed(saved("marian"), tmp_path / "short", "generation_config.json", max_length=9)
    assert load(short).translate("the cat").unapplied == ["the cat"]
    assert "or no end" in caplog.text
    assert loaded("marian").translate("the cat " * 40).text == ""
    assert "more than 63 subwords" in caplog.text

    settings = {"max_length": None, "min_length": 25}
    unlimited = changed(saved("marian"), tmp_path / "long", "generation_config.json", **settings)
    expected = Reference(unlimited, "marian").translate("the cat", max_length=60)
    assert load(unlimited).translate("the cat").text == expected


def test_each_sentence_of_a_line_is_translated_alone(loaded):
    sentences = ["the cat sees us.", "The dog finds them."]
    alone = [found.text for found in loaded("t5").translate(sentences)]
    assert loaded("t5").translate(" ".join(sentences)).text == " ".join(alone)


@pytest.mark.parametrize("family", ["t5", "marian"])
def test_characters_that_the_tokenizer_lacks_are_kept(family, loaded):
    found = loaded(family).translate("the 👍 cat < {n} sees Muñoz and 10² boats", markup=False)
    assert all(found.text.count(kept) == 1 for kept in ("👍", "<", "{n}", "Muñoz", "²")), found.text
    assert [found.text[a:b] for a, b in found.target_offsets] == found.target_words


def test_the_translator_never_sees_the_words_inside_a_placeholder(loaded, monkeypatch):
    def backwards(self, texts, beam):
        assert texts == ["the {1} sees {0} at {2} now"]
        return [["{2} et {0} voit { 1 }"]]

    monkeypatch.setattr(HfSearch, "translations", backwards)
    found = loaded("t5").translate("the %(cat)s sees {0} at https://example.org/dog now")
    assert found.text == "https://example.org/dog et {0} voit %(cat)s"


def test_a_curly_apostrophe_that_the_tokenizer_lacks_is_read_as_a_plain_one(loaded):
    curly, plain = loaded("t5").translate(["the cat’s dog", "the cat's dog"])
    assert curly.text == plain.text


def test_an_unknown_token_becomes_the_characters_that_it_copies(loaded):
    search = HfSearch(loaded("t5").networks("").pretrained, reverse=False)
    restored = search._without_unknown("bj\ue000rn et mu\ue000os", "muños and bjørn")
    assert restored == "bjørn et muños"
    assert search._without_unknown("le chat \ue000", "the cat") == ""


@pytest.mark.parametrize(("odds", "expected"), [(9, "Öffne Muñoz"), (1, "\ue000ffne Muñoz")])
def test_an_unknown_letter_is_chosen_only_if_the_translator_is_sure(loaded, odds, expected):
    subwords = loaded("t5").networks("").pretrained.subwords[0]
    copied = with_copies("\ue000ffne Mu\ue000oz", "Open Muñoz", subwords)
    assert with_letters(copied, "de", subwords, lambda text: odds * ("öffne" in text)) == expected


def test_the_subwords_decide_an_unknown_letter_that_the_translator_cannot(loaded, monkeypatch):
    subwords = loaded("t5").networks("").pretrained.subwords[0]
    monkeypatch.setattr(subwords, "symbols", [*subwords.symbols, "Veränderung"])
    assert with_letters("\ue000nderungen", "de", subwords, lambda text: 0) == "Änderungen"


def test_languages_choose_the_direction_of_plain_text(saved, write):
    command = "translate --no-encoder --no-language-check", f"hf:{saved('t5')}", write("a", "cat")
    assert cli(*command, "--languages en fr").out == cli(*command, "--target-lang fr").out != ""
    assert cli(*command, "--target-lang fr --languages en de").refused("en into fr", status=2)


@pytest.mark.parametrize("family", ["t5", "mbart50", "marian-tags"])
def test_special_tokens_in_a_text_are_only_text(family, loaded):
    subwords = loaded(family).networks("").pretrained.subwords[0]
    for text in ("a </s> <pad> fr_XX", ">>spa<< a"):
        tokens = subwords.split(split_words(text)).tokens
        assert not {"</s>", "<pad>", "fr_XX", ">>spa<<"} & set(tokens)
        assert subwords.ids[2] not in subwords.encode(text)


def test_translate_takes_its_languages_from_the_file_and_its_links_from_an_encoder(
    saved, encoder, write
):
    unit = '<trans-unit id="1"><source>the <g id="a">sun</g> sees %s</source></trans-unit>'
    file = '<file source-language="en" target-language="{}"><body>' + unit + "</body></file>"
    job = '<xliff version="1.2">' + file + "</xliff>"
    model, terms = f"hf:{saved('t5')}", write("terms.tsv", "en\tfr\nsun\tsoleil\n")
    result = cli(
        "translate",
        model,
        write("a.xlf", job.format("fr-FR")),
        "--terms",
        terms,
        "--encoder",
        encoder,
    )
    target = "".join(result.lines).partition("<target")[2]
    assert '<g id="a">soleil</g>' in target and target.count("%s") == 1
    assert "links will come from an encoder" in result.err
    refusal = cli("translate", model, write("b.xlf", job.format("ja")), "--no-encoder")
    assert refusal.refused("does not translate into ja", status=2)
    refusal = cli("translate", model, FRENCH, "--target-lang de --no-encoder")
    assert refusal.refused("does not translate from fr", status=2)


def test_probe_scores_the_heads_that_align_reads(saved):
    model = f"hf:{saved('marian')}"
    (survey,) = load(saved("marian")).probe(PAIRS, GOLD)
    assert cli("probe", model, ENGLISH, FRENCH, GOLD).lines == list(survey.table())
    links = cli("align", model, ENGLISH, FRENCH, "--read-layer 1 --read-heads 0 --read-step input")
    expected = survey.scores[1, (0,), "input"]
    found = [[tuple(map(int, link.split("-"))) for link in line.split()] for line in links.lines]
    assert fairseq_align.score(found, GOLD).aer == expected.aer


def test_code_in_a_translators_folder_is_never_run(saved, tmp_path):
    classes = dict.fromkeys(["AutoConfig", "AutoModelForSeq2SeqLM"], "own.Own")
    settings = {"auto_map": classes, "attn_implementation": "nobody/kernel"}
    folder = changed(saved("marian"), tmp_path / "code", "config.json", **settings)
    (folder / "own.py").write_text("raise SystemExit('this was run')")
    assert load(folder).translate("the cat").text


def test_a_model_for_another_task_is_refused(saved, tmp_path):
    tasks = {"task_specific_params": {"summarization": {}}}
    with pytest.raises(InputError, match="is for summarization, and not for translation"):
        load(changed(saved("t5"), tmp_path / "other", "config.json", **tasks))


def test_a_stored_folder_gives_the_same_results():
    for command, files in (("align", (ENGLISH, FRENCH)), ("translate", (ENGLISH,))):
        expected = lines(FIXTURE / f"expected-{command}.txt")
        assert cli(command, FIXTURE / "model", *files).lines == expected


@pytest.fixture
def train(monkeypatch):
    """Train in this process, since another would spend most of its time importing transformers."""

    def run_jobs(jobs):
        for job in jobs:
            fairseq("train", shlex.join(job.arguments))

    def train(out, start, *flags, updates=2):
        options = "--from", start, "--labels", GOLD, "--out", out, *flags
        return cli("train", ENGLISH, FRENCH, *options, f"-- --max-update {updates} --lr 5e-4")

    monkeypatch.setattr("fairseq_align.training.networks.run_jobs", run_jobs)
    return train


def test_a_frozen_translator_learns_links_in_both_directions(saved, loaded, train, tmp_path):
    translator, out = shutil.copytree(saved("marian"), tmp_path / "opus"), tmp_path / "model"
    assert not train(out, f"hf:{translator}", "--gold", ENGLISH, FRENCH, GOLD, updates=40).status
    model, texts = fairseq_align.load(out), lines(ENGLISH)[:3]
    for direction in ("forward", "reverse"):
        found = model.align_all(PAIRS, direction=direction)
        assert fairseq_align.score(found, GOLD).aer < 15
    alone = [model.align(*pair).confidences for pair in PAIRS[:4]]
    assert alone == [
        pytest.approx(each.confidences, abs=1e-3) for each in model.align_all(PAIRS[:4])
    ]
    before = loaded("marian").translate(texts)
    assert [found.text for found in model.translate(texts)] == [found.text for found in before]
    assert pickle.loads(pickle.dumps(model)) == model

    state = torch.load(out / "forward.pt", weights_only=False)
    assert not state["model"] and state["refiner"] and not (out / "translator").exists()
    assert manifest(out)["components"]["networks"]["translator"]["name"] == str(translator)
    with (translator / "vocab.json").open("a") as file:
        file.write(" ")
    assert cli("align", out, ENGLISH, FRENCH).refused("opus have changed since")


def test_a_fine_tuned_translator_is_saved_for_transformers(saved, train, tmp_path):
    assert not train(tmp_path / "first", f"hf:{saved('mbart50')}", "--fine-tune").status
    assert not train(tmp_path / "second", tmp_path / "first").status
    shutil.rmtree(tmp_path / "first")
    out = (tmp_path / "second").rename(tmp_path / "moved")
    before, after = (Reference(each, "mbart50") for each in (saved("mbart50"), out / "translator"))
    assert after.read(*PAIRS[0]).loss < before.read(*PAIRS[0]).loss
    assert fairseq_align.load(out).translate(PAIRS[0][0]).text == after.translate(PAIRS[0][0])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--from hf:{} --no-networks", "no use for the translator"),
        ("--from hf:{} --vocab-size 100", "drop --vocab-size"),
        ("--from hf:{} --target-lang es", "does not translate into es"),
        ("--from hf:{} --fine-tune -- --full-context-alignment", "cannot read later words"),
        ("--fine-tune", "needs a pretrained translator"),
    ],
)
def test_train_refuses_before_any_work(flags, message, saved, tmp_path):
    result = cli("train", ENGLISH, FRENCH, "--out", tmp_path / "model", flags.format(saved("t5")))
    assert result.refused(message, status=2) and not list(tmp_path.iterdir())


def test_fairseqs_commands_train_with_full_context_and_print_links(saved, tmp_path):
    data, name = tmp_path / "data", saved("m2m100")
    options = "--labels", GOLD, "--test", ENGLISH, FRENCH, "--hf-model", name, "--out", data
    assert not cli("prepare", ENGLISH, FRENCH, *options).status
    training = (
        f"-s en -t fr --arch hf_align --hf-model {name} {WITH_LINKS} {TRAINING} --max-update 2 "
        "--no-freeze-translator --no-alignment-refiner --full-context-alignment "
        f"--save-dir {tmp_path}"
    )
    with pytest.raises(UsageError, match="does not have the dictionaries"):
        fairseq("train", DATA, training)
    fairseq("train", data, training)

    checkpoint = tmp_path / "checkpoint_last.pt"
    generating = (
        data,
        "--path",
        checkpoint,
        "-s en -t fr --print-alignment --remove-bpe sentencepiece",
    )
    model = fairseq_align.load(checkpoint)
    scored = printed(fairseq("generate", *generating, "--score-reference"))
    assert [each["A"][0] for each in scored] == list(model.pharaoh_lines(PAIRS))
    searched = printed(fairseq("generate", *generating, "--beam 2 --max-len-b 5"))
    assert len(searched) == len(PAIRS) and any(each["A"][0] for each in searched)

    network = model.networks("").pretrained
    source, target = batch(network, PAIRS[:3])
    other_end = torch.cat([target[:, :3], target[:, 3:].flip(0)], 1)
    whole, changed_end = (
        network.link_log_probs(t, network.encoder(source)) for t in (target, other_end)
    )
    assert not torch.allclose(whole[0, 0], changed_end[0, 0], atol=1e-3)
    assert (model.save(tmp_path / "saved").folder.path / "translator/model.safetensors").exists()
