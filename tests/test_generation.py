"""``--print-alignment`` through fairseq's own commands."""

import json
import shutil
from argparse import Namespace
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from fairseq import options, tasks
from fairseq.data import Dictionary
from fairseq.models.transformer import TransformerModel
from support.commands import TINY_NETWORK, cli, fairseq, printed, words
from support.networks import batch_of, build, training_data
from support.paths import CHECKPOINT, DATA, ENGLISH, FRENCH, GOLD, MODEL, lines

from fairseq_align import patches
from fairseq_align.errors import UsageError
from fairseq_align.generation.unsplit_text import SubwordCheck

pytestmark = pytest.mark.slow

WORDS = "--remove-bpe sentencepiece"
SUBWORD_MODEL = ("--bpe sentencepiece --sentencepiece-model", MODEL / "sentencepiece.bpe.model")


def generate(*flags, path=CHECKPOINT, data=DATA):
    return printed(fairseq("generate", data, "--num-workers 0 --path", path, *flags))


def interactive(text, *flags):
    return printed(fairseq("interactive", DATA, "--path", CHECKPOINT, "--input", text, *flags))


def pairs(line):
    return [tuple(map(int, link.split("-"))) for link in line.split()]


def matrix(line):
    return np.array([row.split(",") for row in line.split()], float)


def as_text(links):
    return " ".join(f"{i}-{j}" for i, j in links)


@pytest.fixture
def align(write):
    def align(sources, targets):
        text = write(
            "pairs", "".join(f"{s} ||| {t}\n" for s, t in zip(sources, targets, strict=True))
        )
        return cli("align", CHECKPOINT, text, "--data", DATA).lines

    return align


@pytest.fixture(scope="module")
def hub():
    return TransformerModel.from_pretrained(
        str(MODEL), str(CHECKPOINT), str(DATA), bpe="sentencepiece", user_dir="fairseq_align"
    )


@pytest.fixture(scope="module")
def forced():
    return generate(WORDS, "--print-alignment --score-reference")


def test_links_count_words_and_are_right(forced, write):
    found = write("found", "".join(f"{sentence['A'][0]}\n" for sentence in forced))
    assert json.loads(cli("score --json", found, GOLD).out)["aer"] < 3
    assert any(len({j for _, j in pairs(s["A"][0])}) < len(s["H"][0].split()) for s in forced)


def test_without_remove_bpe_links_count_subwords(forced):
    subwords = generate("--print-alignment --score-reference")
    for by_subword, by_word in zip(subwords, forced, strict=True):
        source, target = (
            np.cumsum([token.startswith("▁") for token in by_subword[side][0].split()]) - 1
            for side in "SH"
        )
        merged = {(source[i], target[j]) for i, j in pairs(by_subword["A"][0])}
        assert sorted(merged) == pairs(by_word["A"][0]) != pairs(by_subword["A"][0])


def test_every_way_gives_the_same_links(forced, align, hub):
    english, french = lines(ENGLISH), lines(FRENCH)
    expected = align(english, french)
    assert [sentence["A"][0] for sentence in forced] == expected
    scored = hub.score(english, targets=french, print_alignment=True)
    assert [as_text(hypothesis["alignment"]) for hypothesis in scored] == expected

    searched = generate(WORDS, "--print-alignment --nbest 3")
    assert all(len(sentence["A"]) == 3 for sentence in searched)
    best = [(sentence["H"][0], sentence["A"][0]) for sentence in searched]
    assert [links for _, links in best] == align(english, [text for text, _ in best])
    typed = interactive(ENGLISH, WORDS, *SUBWORD_MODEL, "--print-alignment")
    assert [(sentence["D"][0], sentence["A"][0]) for sentence in typed] == best
    translated = hub.translate(english, print_alignment=True)
    assert [(text, as_text(text.alignment)) for text in translated] == best


@pytest.mark.parametrize("mode", ["--score-reference", "--nbest 2"])
def test_soft_has_a_row_and_a_column_for_each_printed_word(mode):
    for sentence in generate(WORDS, "--print-alignment soft", mode):
        for text, attention in zip(sentence["H"], map(matrix, sentence["A"]), strict=True):
            assert attention.shape == (len(text.split()), len(sentence["S"][0].split()))
            assert 0.9 < attention.sum(1).max() < 1.001


def test_an_ensemble_averages_attention(tmp_path):
    state = torch.load(CHECKPOINT)
    state["model"]["decoder.layers.0.encoder_attn.q_proj.weight"] *= 0.2
    torch.save(state, other := tmp_path / "other.pt")
    first, second, both = (
        matrix(generate("--print-alignment soft --score-reference", path=path)[0]["A"][0])
        for path in (CHECKPOINT, other, f"{CHECKPOINT}:{other}")
    )
    assert abs(first - second).max() > 0.1
    np.testing.assert_allclose(both, (first + second) / 2, atol=1e-5)


def test_beam_search_reads_the_supervised_head_once_for_each_printed_hypothesis():
    task, model, _ = build()  # no full context, and the head is in layer 0 of 2
    batch = batch_of(training_data(task), [0, 1])
    settings = Namespace(print_alignment="soft", beam=4, nbest=1, max_len_b=5)
    generator = task.build_generator([model], settings)
    encodings, rows = [], []
    model.encoder.layers[0].register_forward_hook(lambda *_: encodings.append(1))
    model.decoder.layers[0].encoder_attn.q_proj.register_forward_hook(
        lambda _, given, __: rows.append(given[0].size(1))
    )
    best = task.inference_step(generator, [model], batch)[0][0]
    assert (len(encodings), rows[-1]) == (1, 2)

    source = batch["net_input"]["src_tokens"][:1]
    previous = best["tokens"].roll(1)[None]
    supervised = model.decoder(
        previous, model.encoder(source), alignment_layer=0, alignment_heads=1
    )
    expected = supervised[1]["attn"][0][0, :-1, :-1].detach()
    np.testing.assert_allclose(np.array(best["alignment"], float), expected, atol=1e-5)


@pytest.mark.parametrize(
    "network",
    [
        "lstm --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8",
        "fconv --encoder-layers [(8,3)]*2 --decoder-layers [(8,3)]*2",
        f"bart_base {TINY_NETWORK}",
    ],
)
def test_other_architectures_get_the_same_attention_alone_and_in_a_batch(network):
    patches.install()
    flags = words([DATA, "-s en -t fr --arch", network])
    args = options.parse_args_and_arch(options.get_training_parser(), flags)
    task = tasks.setup_task(args)
    torch.manual_seed(0)
    model = task.build_model(args)
    model.make_generation_fast_()
    generator = task.build_generator(
        [model], Namespace(print_alignment="soft", beam=2, max_len_b=4)
    )
    dataset = training_data(task)

    def attention(indices):
        batch = batch_of(dataset, indices)
        found = zip(batch["id"].tolist(), generator.generate([model], batch), strict=True)
        return {index: np.array(beam[0]["alignment"], float) for index, beam in found}

    for index, together in attention(range(4)).items():
        np.testing.assert_allclose(attention([index])[index], together, atol=1e-4)


def test_unknown_tokens_keep_their_words(write, align, hub):
    source = "the Жcat Ж sees a blue house"
    (sentence,) = interactive(write("in", source), WORDS, *SUBWORD_MODEL, "--print-alignment")
    assert sentence["S"] == [source]
    assert sentence["A"] == align([source], sentence["H"])
    assert as_text(hub.translate(source, print_alignment=True).alignment) == sentence["A"][0]
    assert hub.translate(source) == sentence["H"][0]


def test_the_hub_links_the_whole_beam_and_needs_targets_to_score(hub):
    beam = hub.generate(hub.encode("the cat sees us"), beam=3, print_alignment=True)
    assert [bool(hypothesis["alignment"]) for hypothesis in beam] == [True] * 3
    right, wrong = hub.score(["the cat sees us"] * 2, targets=["le chat nous voit", "voit le nous"])
    assert right["score"] > wrong["score"]
    with pytest.raises(UsageError, match="targets="):
        hub.score("the cat sees us")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--replace-unk"], "Ж Ж"),
        ([WORDS, "--print-alignment --replace-unk"], "ЖЖ"),
        ([*SUBWORD_MODEL, "--print-alignment soft --replace-unk"], "Ж Ж"),
    ],
)
def test_replace_unk_copies_the_linked_source_token(data, flags, expected):
    (data / "raw.en-fr.en").write_text("Ж\n", encoding="utf-8")
    (data / "raw.en-fr.fr").write_text("▁le\n", encoding="utf-8")
    always_unknown = "--unkpen -100 --max-len-b 2 --beam 1"
    (sentence,) = generate(always_unknown, "--dataset-impl raw --gen-subset raw", *flags, data=data)
    assert sentence["H"] == [expected]


def test_replace_unk_looks_whole_words_up(write):
    flags = (
        "--unkpen -100 --max-len-b 1 --beam 1 --remove-bpe --replace-unk",
        write("d", "ЖЯ z\n"),
    )
    sentences = interactive(write("in", "Ж@@ Я\n\n"), *flags)
    assert [sentence["H"] for sentence in sentences] == [["z"], ["<unk>"]]


def test_interactive_refuses_soft_links():
    with pytest.raises(UsageError, match="cannot print --print-alignment soft"):
        interactive(ENGLISH, *SUBWORD_MODEL, "--print-alignment soft")


def test_interactive_refuses_words_without_the_subword_model_but_takes_subwords(write, hub):
    with pytest.raises(
        UsageError, match="Add --bpe sentencepiece --sentencepiece-model .*bpe.model"
    ):
        interactive(ENGLISH, "--print-alignment")
    sentence = lines(ENGLISH)[0]
    (found,) = interactive(write("split", hub.apply_bpe(sentence)), WORDS, "--print-alignment")
    assert found["A"] == [as_text(hub.translate(sentence, print_alignment=True).alignment)]


def test_the_hub_refuses_words_without_the_subword_model(hub):
    bare = TransformerModel.from_pretrained(str(MODEL), str(CHECKPOINT), str(DATA))
    source, target = lines(ENGLISH)[0], lines(FRENCH)[0]
    for settings in ({}, {"print_alignment": True}):
        with pytest.raises(UsageError, match="Pass bpe='sentencepiece', sentencepiece_model="):
            bare.translate(source, **settings)
    with pytest.raises(UsageError, match=f"first at the word '{target.split()[0]}'"):
        bare.score(hub.apply_bpe(source), targets=target)
    found = bare.score(hub.apply_bpe(source), targets=hub.apply_bpe(target))
    assert found["score"] == hub.score(source, targets=target)["score"]


def test_raw_data_in_words_is_refused(data):
    for text in (ENGLISH, FRENCH):
        shutil.copy(text, data / f"raw.en-fr{text.suffix}")
    with pytest.raises(UsageError, match="Split the raw text first"):
        generate("--dataset-impl raw --gen-subset raw", data=data)


@pytest.mark.parametrize(
    ("symbols", "stream", "is_refused"),
    [
        ("the ho@@ use", ["the house"], True),
        ("the ho@@ use", ["the use", "the Ж", ""], False),
        ("the ho@@ use", ["the ho@@ use", "the unknown"], False),
        ("the ▁the", ["the"], True),
        ("the house", ["the unknown house"], False),
    ],
)
def test_text_is_refused_only_if_it_lacks_the_dictionarys_subwords(symbols, stream, is_refused):
    dictionary = Dictionary()
    dictionary.encode_line(symbols)
    check = SubwordCheck(dictionary)
    with pytest.raises(UsageError, match="Remedy") if is_refused else nullcontext():
        for line in stream:
            check.require_split([line], "Remedy")


def test_a_constraint_outside_the_vocabulary_is_dropped_with_a_warning(write, caplog):
    text = write("in", "the cat sees a house\tЖ\tici\n")
    (sentence,) = interactive(text, WORDS, *SUBWORD_MODEL, "--constraints")
    assert "<unk>" not in sentence["H"][0] and "ici" in sentence["H"][0]
    assert "outside the target vocabulary" in caplog.text


def test_the_hubs_attention_is_the_matrix_behind_its_links(hub):
    for source in lines(ENGLISH):
        ids = hub.encode(source)
        best = hub.generate(ids, beam=2, print_alignment=True)[0]
        text = hub.decode(best["tokens"])
        scored = hub.score(source, targets=text, print_alignment=True, remove_bpe=None)
        for found in (best, scored):
            assert found["attention"].shape == (len(ids), len(found["tokens"]))
            chosen = enumerate(found["attention"].argmax(0).tolist())
            assert sorted((i, j) for j, i in chosen if i < len(ids) - 1) == found["alignment"]
        assert hub.score(source, targets=text)["attention"].shape == scored["attention"].shape


def test_replace_unk_works_on_binarised_data():
    flags = "--unkpen -100 --max-len-b 2 --beam 1 --replace-unk --path"
    for sentence in printed(fairseq("generate", DATA, flags, CHECKPOINT)):
        assert set() < set(sentence["H"][0].split()) <= set(sentence["S"][0].split())


def test_links_are_refused_once_their_layer_is_pruned():
    layers = {"encoder_layers_to_keep": "0,1", "decoder_layers_to_keep": "1"}
    pruned = "--max-len-b 2 --beam 1 --model-overrides", f'"{layers}"'
    assert len(generate(*pruned)) == 20
    with pytest.raises(UsageError, match="removes layer 0, which learned the links"):
        generate(*pruned, "--print-alignment")
