"""A model must not give away the long numbers, addresses and rare names of its corpus."""

from dataclasses import replace

import numpy as np
import pytest
from support.commands import cli
from support.paths import ENGLISH, FRENCH, lines
from toy_corpus import write_corpus

from fairseq_align.aligners.hmm import training
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.spelling import FORM, WORD_FEATURES, spell
from fairseq_align.text.private_words import private_words
from fairseq_align.text.subwords import Subwords
from fairseq_align.text.words import split_words

SECRETS = [
    "4821",
    "PIN:4821.",
    "ab48c21d",
    "٤٨٢١",
    "4111 1111 1111 1234",
    "(555) 123-019",
    "+33 6 12 34 56 78",
    "7,250.10",
    "zofia.q+bank@mail-box.example",
    "<zofia@example.org>,",
    "https://intranet/wiki/张三丰?key=xyzzy&v=b#top",
    "www.qwerty.example",
    "qwerty.example/zofia/xyzzy",
    "qwerty.example",
]


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_corpus(folder, train=300, test=1)
    sides = (map(str.split, lines(folder / name)) for name in ("train.en", "train.fr"))
    return list(zip(*sides, strict=True))


def hmm_of(pairs, parent=None):
    trainer = training.Trainer(pairs, parent)
    trainer.train()
    return trainer.model


def stored(hashes, words):
    """Return the words of which `hashes` hold the whole, a prefix or a suffix."""
    is_stored = np.isin(spell(words)[:, : len(WORD_FEATURES)], hashes).any(1)
    return [word for word, found in zip(words, is_stored, strict=True) if found]


@pytest.mark.parametrize("tokenize", [False, True])
@pytest.mark.parametrize("secret", SECRETS)
def test_every_token_of_a_secret_is_private(secret, tokenize):
    words = split_words(f"now please use {secret} for this today", tokenize).words
    private = private_words(words)
    public = [word for n, word in enumerate(words) if n not in private and word.isalnum()]
    assert set(public) - {"use", "for", "PIN"} == {"now", "please", "this", "today"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see http : / / a . org / b ? c = d &amp; e = f now", range(1, 18)),
        ("ask zofia @-@ q @ mail . org now", range(1, 8)),
        ("12 cats and 345 dogs , i.e. 357 pets and / or 1 @-@ day fish .", []),
    ],
)
def test_text_that_was_tokenised_before_is_read_too(text, expected):
    assert private_words(text.split()) == set(expected)


def test_the_hmm_is_the_same_whatever_the_secrets_and_still_aligns_them(pairs):
    def corpus(pin, mail):
        return [*pairs, *[(["the", "cat", pin, mail], ["le", "chat", mail, pin])] * 3]

    model, other = hmm_of(corpus("4821", "zq@xy.org")), hmm_of(corpus("9037", "kw@uv.net"))
    assert np.array_equal(model.hashes, other.hashes)
    assert stored(model.hashes, [f"{pin:04}" for pin in range(10_000)] + ["zq@xy.org"]) == []
    assert not model.frequencies[:, -1].any() and not model.kinds[:, :, -1].any()
    assert np.max(np.divmod(model.pairs, 1 << 32)) < len(model.hashes)
    (found,) = model.matrices([(["the", "4821", "7350"], ["le", "7350", "4821"])])
    assert found.mean(0).argmax(0).tolist() == [0, 2, 1]


def test_a_child_of_an_older_hmm_forgets_its_secrets(pairs, monkeypatch, tmp_path):
    secrets = ["4821", "zq@xy.org", "4111-1111-1111-1234", "4111111111111234", "73915"]
    copied = (["the", "cat", *secrets[:2]], ["le", "chat", *secrets[:2]])
    more = [copied] * 3 + [([secrets[2]], [secrets[3]])] + [([secrets[4]], ["code"])] * 3
    with monkeypatch.context() as patch:
        patch.setattr(training, "private_words", lambda words: set())
        replace(hmm_of([*pairs, *more]), lacks_private_words=False).save(tmp_path / "old.npz")
    parent = Hmm.load(tmp_path / "old.npz")
    assert stored(parent.hashes, secrets) == secrets
    child = hmm_of([(["hound"], ["cabot"])], parent)
    assert stored(child.hashes, secrets) == []
    (found,) = child.matrices([(["the", "blue", "house"], ["la", "maison", "bleue"])])
    assert found.mean(0).argmax(0).tolist() == [0, 2, 1]
    child.save(tmp_path / "new.npz")
    grandchild = hmm_of([(["cat"], ["chat"])], Hmm.load(tmp_path / "new.npz"))
    assert spell(["hound"])[0, FORM] in grandchild.hashes


@pytest.mark.parametrize("tokenize", [False, True])
def test_subwords_spell_out_no_secret_and_no_word_of_one_pair(pairs, tokenize):
    once = ["Kowalczyk, KOWALCZYK and Kowalczyk", "kowalczyk et Kowalczyk."] * 2
    often = [f"{word} PIN 4821 or zq@xy.org" for word in ("the", "le", "a", "un")]
    texts = [*(" ".join(side) for pair in pairs for side in pair), *once, *often]
    subwords = Subwords.learn((split_words(text, tokenize) for text in texts), 8000)
    assert {"▁maison", "▁PIN"} <= set(subwords.vocabulary)
    for part in ("kow", "alc", "zyk", "48", "82", "21", "zq", "xy"):
        assert not [piece for piece in subwords.vocabulary if part in piece.lower()]
    text = "Kowalczyk 1234567890 zq@xy.org"
    tokens = subwords.split(split_words(text, tokenize)).tokens
    assert set(tokens) <= set(subwords.vocabulary) and subwords.join(tokens) == text


@pytest.mark.parametrize("flags", ["", "--tokenize"])
def test_a_trained_folder_holds_no_token_of_a_secret(write, tmp_path, flags):
    secrets = [secret for secret in SECRETS if "张" not in secret]
    source, target = (
        write(name, "".join(f"{name} is {secret} is it\n" for secret in secrets))
        for name in ("cat", "chat")
    )
    assert cli("train --no-networks", source, target, flags, "--out", tmp_path / "m").status == 0
    words = {w for secret in secrets for cut in (0, 1) for w in split_words(secret, cut).words}
    words = [word for word in words if "PIN" not in word and any(map(str.isalnum, word))]
    assert stored(np.load(tmp_path / "m/hmm.npz")["hashes"], ["chat", *words]) == ["chat"]


def test_a_folder_that_learned_from_gold_links_holds_no_secret(write, tmp_path):
    source, target = (write(name, f"{name} 4821 zq@xy.org\n" * 4) for name in ("cat", "chat"))
    gold = source, target, write("links", "0-0 1-1 2-2\n" * 4)
    command = "train --no-networks", ENGLISH, FRENCH, "--train-gold", *gold
    assert cli(*command, "--out", tmp_path / "model").status == 0
    for name in ("hmm.npz", "classifier.npz"):
        hashes = np.load(tmp_path / "model" / name)["hashes"]
        assert stored(hashes, ["chat", "4821", "zq@xy.org"]) == ["chat"]
