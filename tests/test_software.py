"""Translating a program's messages, with a stand-in for the model whose output is known."""

from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from icu4py.messageformat import MessageFormat

from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.glossary import Glossary
from fairseq_align.apps.messages import placeholder_fault
from fairseq_align.apps.passages import Settings
from fairseq_align.apps.requests import Request
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.markup import STRING, TEXT, XML
from fairseq_align.text.sentence_breaks import sentence_breaks
from fairseq_align.text.units import Unit
from fairseq_align.text.words import split_words

WORDS = {
    "the": "le",
    "cat": "chat",
    "cats": "chats",
    "sees": "voit",
    "one": "un",
    "file": "dossier",
}
WORDS |= {"water": "l'eau", "name": "nom", "save": "garder", "house": "maison", "cost": "5 % de"}


def word_for_word(words):
    """Like a small model, this drops punctuation, and writes a word for an unknown one."""
    made = [WORDS.get(word.strip(".,!?:").lower(), "truc").split() for word in words]
    sources = [i for i, own in enumerate(made) for _ in own]
    return " ".join(map(" ".join, made)), [Link(i, j) for j, i in enumerate(sources)]


def translation(source, flag="", syntax=TEXT, language="fr", model=word_for_word, terms=None):
    settings = Settings(
        lambda word: 1 if word.lower() in WORDS else len(word),
        languages=("en", language),
        glossary=terms and Glossary(terms.items()),
    )
    unit = Unit(source, "", ("here", ""), syntax, message_format=flag and f"gettext {flag}")
    request, drafts = Request(unit, True, settings, False), defaultdict(list)
    for passage, sentence in request.sentences():
        text, links = model(sentence.words.words)
        target = split_words(passage.escaped(text))
        rated = {link: 0.9 for link in links if link.target < len(target)}
        links = PairLinks(frozenset(rated), confidences=rated)
        drafts[passage].append(Draft(sentence.words, target, links))
    return request.translation(drafts)


def translated(*arguments, **options):
    return translation(*arguments, **options).text


@pytest.mark.parametrize(
    ("flag", "kept"),
    [
        *(("c-format", each) for each in ("%5.2Lf", "%<PRIu64>", "%m", "%.*s", "25%%", "%s.txt")),
        ("c-format", "<https://a.org/%s>"),
        ("python-format", "%(name)r"),
        ("python-brace-format", "{a.b!r:>{width}}"),
        ("sh-format", "$PLACE"),
        ("qt-format", "%L12"),
        ("go-format", "%+[2]v"),
        ("java-format", "'{'"),
        ("icu-format", "'{a}'"),
        *(
            ("", each)
            for each in ("%Y-%m-%d", "yyyy-MM-dd", "``a\\b``", ":ref:`the cat`", "me@a.org")
        ),
        *(("", each) for each in ("--save=NAME", "/etc/cat", "file_name", "save()", "5GB", "👩‍🌾")),
    ],
)
def test_what_is_not_language_is_copied(flag, kept):
    found = translated(f"the cat sees {kept} file", flag)
    assert found.replace("25 %%", "25%%") == f"le chat voit {kept} dossier"


@pytest.mark.parametrize(
    ("flag", "source", "expected"),
    [
        ("c-format", "cost %s", "5 %% de %s"),
        ("", "cost %s", "5 % de %s"),
        ("java-format", "water {0}", "l''eau {0}"),
        ("icu-format", "water {0}", "l'eau {0}"),
    ],
)
def test_special_characters_that_the_model_writes_are_escaped(flag, source, expected):
    assert translated(source, flag) == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("the &cat", "le &chat"),
        ("the c_at", "le ch_at"),
        ("the Fi_le", "_le dossier"),
        ("the &file", "le &dossier"),
        ("the `cat <https://a.org>`_ sees", "le `chat <https://a.org>`_ voit"),
        ("sees [the cat](https://a.org/b_c)", "voit [le chat](https://a.org/b_c)"),
        ("R&D cat", "truc chat"),
    ],
)
def test_access_keys_and_links_go_with_their_words(source, expected):
    assert translated(source) == expected


def test_an_address_in_angle_brackets_is_no_tag():
    source = "the <b>cat</b> sees <https://a.org/> <me@a.org>"
    assert translated(source, syntax=STRING) == "le <b>chat</b> voit <https://a.org/> <me@a.org>"


def test_an_access_key_follows_a_japanese_label():
    assert translated("&Save...", model=lambda words: ("保存...", [Link(0, 0)])) == "保存(&S)..."


def test_the_layout_of_a_message_is_kept():
    source = "\n%s: the cat\nsees\n\n  -s, --save     save the file\n  -n\tname\n"
    expected = "\n%s: le chat\nvoit\n\n  -s, --save     garder le dossier\n  -n\tnom\n"
    assert translated(source, "c-format") == expected


def test_a_directive_inside_a_tag_keeps_its_order():
    def backwards(words):
        return word_for_word(words[::-1])[0], [
            Link(i, len(words) - 1 - i) for i in range(len(words))
        ]

    found = translated('%d sees <a href="%s">cat</a>', "c-format", STRING, model=backwards)
    assert found.index("%d") < found.index('<a href="%s">') < found.index("</a>")


def test_each_branch_is_translated_and_linked():
    source = "the {g, select, x {cat} other {{n, plural, one {one file} other {# cats}}}} sees"
    result = translation(source)
    assert result.text == (
        "le {g, select, x {chat} other {{n, plural, one {un dossier} other {# chats}}}} voit"
    )
    pairs = {(result.source_words[i], result.target_words[j]) for i, j in result.links}
    assert pairs >= {("the", "le"), ("{cat}", "{chat}"), ("file}", "dossier}"), ("sees", "voit")}
    assert MessageFormat(result.text, "fr").format({"g": "y", "n": 2}) == "le 2 chats voit"


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        (
            "ru",
            "{n, plural, one {one cat} other {# cats}}",
            "{n, plural, one {# chats} many {# chats} few {# chats} other {# chats}}",
        ),
        ("fr", "one cat|%count% cats", "un chat|%count% chats"),
        ("ru", "{{ n }} cat|{{ n }} cats", "{{ n }} chat|{{ n }} chats|{{ n }} chats"),
        ("ja", "one cat|%count% cats", "%count% chats"),
        ("ru", "{0} cat|]0,Inf[ %count% cats", "{0} chat|]0,Inf[ %count% chats"),
    ],
)
def test_a_plural_gets_the_forms_of_the_target_language(language, source, expected):
    assert translated(source, language=language) == expected


def test_branches_may_have_tags():
    source = '<g id="1">{n, plural, =1 {<g id="2">cat</g>} other {<x a="{{ n }}"/> cats}}</g>'
    assert translated(source, syntax=XML, language="ru") == source.replace("cat", "chat")


def test_a_broken_plural_is_named_and_left(caplog):
    source = "{n, plural, one {cat} other {cats}"
    assert translation(source).unapplied == [source] and "here: its plural" in caplog.text


FORMATS = {
    "c-format": ["%s", "%d/%lu", "'%s'", "5%%", "a%sb", "%m"],
    "python-format": ["%(a)s", "%(b)d,", "%%"],
    "python-brace-format": ["{}", "{a}", "({b:>2})", "{{"],
    "sh-format": ["$A", "${B}c"],
    "icu-format": ["{a}", "''", "{n, plural, one {cat} other {# {a}}}"],
}


@given(st.sampled_from(list(FORMATS)), st.data())
def test_whatever_the_model_writes_the_directives_are_right(flag, data):
    directives = st.sampled_from(FORMATS[flag])
    source = data.draw(st.lists(directives | st.sampled_from(["cat", "Cat.", "\n"]), max_size=6))
    noise = st.sampled_from(["mot", "l'", "%", "{", "}", "$", "5", ".", "%x", "#"])

    def model(words):
        made = ["mot", *data.draw(st.lists(directives | noise, max_size=5))]
        cells = [Link(i, j) for i in range(len(words)) for j in range(len(made))]
        return " ".join(made), data.draw(st.sets(st.sampled_from(cells), max_size=8))

    source = " ".join(["cat", *source])
    result = translation(source, flag, model=model)
    assert result.text and placeholder_fault(source, result.text, f"gettext {flag}") is None
    assert [result.text[a:b] for a, b in result.target_offsets] == result.target_words


@pytest.mark.parametrize(
    "text",
    [
        "Mr. Li came.| He left!| Why?| See a?b=1, e.g. Tom. ",
        "Am 3. Oktober kam Dr. Li 😀.| 好。|你好",
        "a line that is\nwrapped\n\n|a list:\n|one\n  |two",
    ],
)
def test_where_sentences_start(text):
    parts = text.replace("| ", " |").split("|")
    starts = {len("".join(parts[:n])) for n in range(1, len(parts))}
    assert sentence_breaks("".join(parts), "en") == starts


def test_only_placeholders_that_the_model_made_up_are_removed():
    def model(words):
        return "%10 kedi %s <unk>", [Link(0, 0), Link(1, 1)]

    assert translated("10% cat", model=model) == "%10 kedi <unk>"
