"""``prepare`` for a translator that exists, and links for the validation set."""

import pytest
import sentencepiece
from fairseq.data import Dictionary
from support.commands import cli
from support.networks import batch_of, build, training_data
from support.paths import DATA, ENGLISH, FRENCH, GOLD, lines

from fairseq_align.errors import InputError

TEXT = (ENGLISH, FRENCH, "--valid", ENGLISH, FRENCH)


def test_bpe_codes_and_a_dictionary_for_each_side(write, tmp_path):
    text = write("t.en", "cats sit\nsit\n"), write("t.fr", "as is\nis\n")
    given = (
        *("--bpe-codes", write("codes", "c a 5\nca t 5\ns i 3\nsi t</w> 3\ni s</w> 2\n")),
        *("--srcdict", write("source", "\ufeffsit 9\r\ns 2\r\ncat@@ 1\r\n\r\n")),
        *("--tgtdict", write("target", "is 3\ns 1\n")),
    )
    labels = "--labels", write("links", "0-0 1-1\n0-0\n")
    result = cli("prepare", *text, "--valid", *text, *labels, *given, "--out", tmp_path / "data")
    assert "12% of the tokens" in result.err
    dataset = training_data(build(data=tmp_path / "data")[0])
    assert dataset[0]["source"].tolist() == [6, 5, 4, 2]
    assert dataset[0]["target"].tolist() == [3, 5, 4, 2]
    assert batch_of(dataset, [0])["alignments"].tolist() == [[0, 0], [0, 1], [1, 0], [1, 1], [2, 2]]
    assert (tmp_path / "data/dict.en.txt").read_text() == "sit 9\ns 2\ncat@@ 1\n"
    assert lines(tmp_path / "data/bpecodes")[:2] == ["#version: 0.2", "c a"]


@pytest.mark.parametrize("with_dictionary", [False, True])
def test_a_sentencepiece_model_with_ids_of_its_own(with_dictionary, write, tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        input=f"{ENGLISH},{FRENCH}", model_prefix=tmp_path / "m", vocab_size=60, minloglevel=2
    )
    model = sentencepiece.SentencePieceProcessor(str(tmp_path / "m.model"))
    pieces = sorted(model.id_to_piece(list(range(3, 60))))
    given = ["--srcdict", write("dict", "".join(f"{p} 1\n" for p in pieces))] * with_dictionary
    flags = "--labels", GOLD, "--sentencepiece-model", tmp_path / "m.model", *given
    assert cli("prepare", *TEXT, *flags, "--out", tmp_path / "data").status == 0
    dictionary = Dictionary.load(str(tmp_path / "data/dict.fr.txt"))
    assert (dictionary.symbols[4:] == pieces) == with_dictionary
    targets = [pair["target"] for pair in training_data(build(data=tmp_path / "data")[0]).dataset]
    assert [dictionary.string(ids).split() for ids in targets] == model.encode(
        lines(FRENCH), out_type=str
    )


@pytest.mark.parametrize(
    ("content", "phrases"),
    [("a 1\nb\n", ["line 2", "a count"]), ("a 1\na 2\n", ["line 2", "already"]), ("", ["no tok"])],
)
def test_a_bad_dictionary_is_named(content, phrases, write, tmp_path):
    result = cli("prepare", *TEXT, "--srcdict", write("dict", content), "--out", tmp_path / "data")
    assert result.refused("dict", *phrases)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--bpe-codes codes", "Add --srcdict"),
        ("--srcdict dict --vocab-size 9", "drop --vocab-size"),
    ],
)
def test_options_that_cannot_work(flags, phrase, tmp_path):
    assert cli("prepare", *TEXT, flags, "--out", tmp_path / "data").refused(phrase, status=2)


@pytest.mark.parametrize("labels", ["hmm", "ibm4", GOLD])
def test_validation_pairs_get_links_of_their_own(labels, write, tmp_path):
    valid = [write(f"v{f.suffix}", "\n".join(lines(f)[::-1])) for f in (ENGLISH, FRENCH, GOLD)]
    flags = ["--labels", labels]
    flags += ["--valid-labels", valid[2]] * (labels == GOLD)
    made = cli("prepare", ENGLISH, FRENCH, "--valid", *valid[:2], *flags, "--out", tmp_path / "d")
    assert made.status == 0, made.err
    task = build(data=tmp_path / "d")[0]
    task.load_dataset("valid")
    train, valid = (
        {(n, *link) for n, pair in enumerate(order) for link in dataset.links(pair).tolist()}
        for dataset, order in (
            (training_data(task), range(20)),
            (task.dataset("valid"), range(19, -1, -1)),
        )
    )
    assert len(train & valid) > 0.6 * max(len(train), len(valid)) > 0


def test_word_links_beside_subwords_are_refused(data):
    for file in data.glob("train.align.*"):
        file.unlink()
    (data / "train.align.en-fr").write_text(GOLD.read_text())
    with pytest.raises(InputError, match="links between words.*fairseq-align prepare"):
        training_data(build(data=data)[0])
    assert len(training_data(build(data=DATA)[0])) == 20
