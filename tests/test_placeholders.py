"""Placeholders, entities and protected text in ``translate`` and ``project``."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.paths import FORMAT_2_MODEL

import fairseq_align
from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.placeholders import Placeholders, find_placeholders, keep_placeholders
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.words import split_words


@pytest.fixture(scope="module")
def translate():
    model = fairseq_align.load(FORMAT_2_MODEL)
    return lambda text, **options: model.translate(text, markup=True, **options).text


@pytest.mark.parametrize(
    "code",
    [
        "%s",
        "%1$d",
        "{0}",
        "{name}",
        "{{ a }}",
        "&product;",
        "%d/%d",
        "%-.*f%%",
        "%L1",
        "{0, number}",
        "{ $a }",
        "%name%",
        '<x id="1"/>',
    ],
)
def test_each_comes_out_once_with_its_space_and_before_the_full_stop(translate, code):
    found = translate(f"this woman draws {code}.")
    assert found.count(code) == 1 and found.startswith("cette femme")
    assert re.search(rf"\w {re.escape(code)}[\w ]*\.?$", found)


def test_a_tag_for_the_last_word_keeps_the_full_stop(translate):
    assert translate('this woman draws <x id="1"/>.').endswith('dessine <x id="1"/>.')


@pytest.mark.parametrize(
    "kept",
    [
        '<span translate="no">green potato</span>',
        '<mrk mtype="protected">green <b>potato</b></mrk>',
        '<b translate="no">green&#10;big&nbsp;potato</b>',
        "<i class='a notranslate'>Green</i>",
    ],
)
def test_protected_text_is_not_translated(translate, kept):
    found = translate(f"this {kept} draws &product;", terms={"potato": "frite"})
    assert kept in found and found.startswith("ce") and found.count("&product;") == 1


def test_line_breaks_and_cdata_stay(translate):
    assert translate("the cat&#10;sees a house") == "le chat&#10;voit une maison"
    found = translate("the cat sees <![CDATA[a house]]>", terms={"house": "R&D"})
    assert found == "le chat voit <![CDATA[une R&D]]>"
    for wordless in ("{0}: %s", "<x/> / <y/>", "<x/> <y/>"):
        assert translate(wordless) == wordless
    assert re.search("&lt;b&gt;.*&lt;/b&gt;", translate("the cat sees &lt;b&gt;a dog&lt;/b&gt;"))


def test_what_is_no_placeholder():
    assert not find_placeholders("10% sure, 5%s, %50, http://a.b/%e2%80%s /a%2Fb &amp; { a b }")


codes = st.sampled_from(["%s", "%d", "{0}", "({name})", "%s/%d", "x{0}y", "%1$s."])


@given(
    st.lists(codes | st.just("word"), max_size=6),
    st.lists(codes | st.sampled_from(["mot", "."]), max_size=6),
    st.booleans(),
    st.data(),
)
def test_whatever_the_model_writes_each_comes_out_once(source, target, tokenize, data):
    sides = [split_words(" ".join(side), tokenize) for side in (source, target)]
    cells = [Link(i, j) for i in range(len(sides[0])) for j in range(len(sides[1]))]
    links = dict.fromkeys(data.draw(st.sets(st.sampled_from(cells))) if cells else (), 0.9)
    draft = keep_placeholders(
        Draft(*sides, PairLinks(frozenset(links), confidences=links)), Placeholders(), tokenize
    )
    wanted, found = (
        [m.target for m in find_placeholders(s.text)] for s in (sides[0], draft.target)
    )
    assert sorted(found) == sorted(wanted)
    assert [c for c in found if len(c) == 2] == [c for c in wanted if len(c) == 2]


@pytest.mark.parametrize(
    ("source", "target", "links", "expected"),
    [
        ("Saved in %s.", "Enregistré dans.", "0-0 1-1", "Enregistré dans %s."),
        ("Saved in %s.", "Enregistré dans .", "0-0 1-1", "Enregistré dans %s."),
        ("Hello {0}, you", "Salut, toi", "0-0 2-1", "Salut {0}, toi"),
        ("Open (%s) now", "Ouvre () vite", "0-0 2-2", "Ouvre (%s) vite"),
        ("<b>%s</b> of %d", "%2$d sur %1$s", "0-2 1-1 2-0", "%2$d sur <b>%1$s</b>"),
        ("Buy &product; now", "Achète &eacute;", "0-0 2-1", "Achète &product; &eacute;"),
    ],
)
def test_project_adds_only_those_that_are_lacking(project, source, target, links, expected):
    assert project(source, target, links).lines == [expected]
