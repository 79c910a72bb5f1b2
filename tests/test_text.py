import gzip
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.links.link import Link, to_subwords, to_words
from fairseq_align.text.parallel import ParallelText
from fairseq_align.text.subwords import Subwords, join_pieces
from fairseq_align.text.words import split_words

TEXTS = [
    "Where's the café, Zoë? (It's 10\u00a0km…)",
    "我喜欢蓝色的房子，你呢？",
    "私は青い家が好きです。",
]
SUBWORDS = Subwords.learn([split_words(t, tokenize) for t in TEXTS for tokenize in (0, 1)], 90)


def read(*paths, encoding="utf-8"):
    text = ParallelText(*(TextFile(str(path), encoding) for path in paths))
    return [(split_words(source).words, split_words(target).words) for source, target in text]


@pytest.mark.parametrize(
    "files",
    [
        ["a b\n\nc\n", "é\n\nx y\n"],
        ["\ufeffa  b \r\n\r\n\tc", "\ufeffé\r\n\r\nx y\r\n\r\n\r\n"],
        [gzip.compress(b"a b\n\nc\n"), "é\n\nx y"],
        ["<s snum=01> a b </s>\n<s snum=02> </s>\n<s snum=03> c </s>\n", "é\n\nx y\n"],
        ["a b ||| é\n\nc ||| x y\n"],
        ["a\tb|||é\n ||| \nc  |||  x y"],
        ["\ufeffa b\té\r\n\t\r\nc\tx y\t\r\n"],
    ],
)
def test_files_as_people_save_them(write, files):
    paths = [write(f"side{n}", content) for n, content in enumerate(files)]
    assert read(*paths) == [(["a", "b"], ["é"]), ([], []), (["c"], ["x", "y"])]


@pytest.mark.parametrize("encoding", ["utf-16-le", "latin-1"])
def test_other_encodings_must_be_named(write, encoding):
    path = write("pairs", "é ||| a\n".encode(encoding))
    assert read(path, encoding=encoding) == [(["é"], ["a"])]
    with pytest.raises(InputError, match="line 1: .*--encoding"):
        read(path)


@pytest.mark.parametrize("character", "\u3000\u00a0\u2028\u0085\r\x0b\x0c\x1c")
def test_unicode_spaces_move_no_index_and_no_line(write, character):
    word = f"a{character}b"
    assert read(write("pairs", f"{word} c ||| x\n" * 2)) == [([word, "c"], ["x"])] * 2


@pytest.mark.parametrize("second", ["no separator", "a ||| b ||| c", "a\tb"])
def test_a_line_that_is_no_pair_is_refused(write, second):
    with pytest.raises(InputError, match="pairs, line 2: expected one"):
        read(write("pairs", f"a ||| b\n{second}\n"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("«Zoë's house», 3.5 km.", "« Zoë's house » , 3.5 km ."),
        ("我喜欢蓝色的房子。", "我 喜欢 蓝色 的 房子 。"),
        ("私は\u3000青い家が好きです", "私 は 青い 家 が 好き です"),
        ("😀a,b", "😀 a , b"),
    ],
)
def test_tokenize(text, expected):
    assert split_words(text, tokenize=True).words == expected.split(" ")


@pytest.mark.parametrize("tokenize", [False, True])
@pytest.mark.parametrize("text", [TEXTS[0].replace("\u00a0", " "), *TEXTS[1:]])
def test_subwords_keep_case_and_spacing(text, tokenize):
    assert join_pieces(SUBWORDS.split(split_words(text, tokenize)).tokens, SUBWORDS) == text


def test_normal_form_changes_no_subword():
    decomposed = unicodedata.normalize("NFD", TEXTS[0])
    assert decomposed != TEXTS[0]
    assert SUBWORDS.split(split_words(decomposed)) == SUBWORDS.split(split_words(TEXTS[0]))


def test_capitals_that_training_never_saw_become_small_for_fairseq_too():
    subwords = Subwords.learn([split_words("le café de Zoé")], 40)
    expected = subwords.split(split_words("le café Zoé")).tokens
    assert subwords.split(split_words("LE CafÉ Zoé")).tokens == expected
    as_fairseq_does = SentencePieceProcessor(model_proto=subwords.model)
    assert as_fairseq_does.encode("Le\tcafE\u0301 Zoe\u0301", out_type=str) == expected


texts = st.text(st.one_of(st.characters(), st.sampled_from(" \t▁\u200b\u3000\ud800😀<glue>é.")))


@given(texts, st.booleans())
def test_every_word_of_any_text_has_subwords(text, tokenize):
    sentence = split_words(text, tokenize)
    pieces = SUBWORDS.split(sentence)
    assert pieces.words == sorted(pieces.words) and len(pieces.words) == len(pieces.tokens)
    assert all(0 <= start < end <= len(text) for start, end in sentence.spans)
    assert set(pieces.words) == set(range(len(sentence)))
    assert "".join("".join(sentence.words).split()) == "".join(text.split())


@given(texts, texts, st.data())
def test_links_survive_the_trip_through_subwords(source, target, data):
    sources, targets = (SUBWORDS.split(split_words(f"{text} a")).words for text in (source, target))
    links = data.draw(st.frozensets(st.builds(Link, *map(st.sampled_from, (sources, targets)))))
    assert to_words(to_subwords(links, sources, targets), sources, targets) == links
