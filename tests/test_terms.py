"""Glossaries, names, and ``translate`` with them and with markup."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import cli
from support.paths import MODEL

import fairseq_align
from fairseq_align.apps.glossary import Glossary, read_glossary
from fairseq_align.apps.names import find_names, lacking
from fairseq_align.apps.terms import Draft, is_whole, put_terms
from fairseq_align.files.reading import TextFile
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.invisible import visible
from fairseq_align.text.words import split_words

TERMS = [("blue house", "villa, «Azur»"), ("cat", "matou")]


@pytest.mark.parametrize(
    "content",
    [
        "blue house\tvilla, «Azur»\ncat\tmatou",
        '\ufeffSource,Target\r\nblue house,"villa, «Azur»"\r\n,\r\n cat , matou \r\n',
        "EN;FR\nblue house;villa, «Azur»\ncat;matou\n",
        "blue house;villa, «Azur»\ncat;matou\n",
        "sep=;\nfr-CA;de;en_GB\nvilla, «Azur»;Villa;blue house\nmatou;Kater;cat\n",
        'note\ttarget\tsource\nx\tvilla, «Azur»\t"blue\nhouse"\n\tmatou\tcat\n\tchat\tcat\n',
        "key;en;fr\n1;blue house;villa, «Azur»\n2;cat;matou\n",
        "source;target;count\nblue house;villa, «Azur»;1\ncat;matou;5\nCat;minet;1\n",
        'id,French,English (US)\n7,"villa, «Azur»",blue house\n8,matou,cat\n',
        'Anglais,Français\n# a "comment, here\nblue house,"villa, «Azur»"\ndog,\n#x\ncat,matou\n',
        "7;blue house;villa, «Azur»\nT-8;cat;matou\n",
        "ID;Term;Translation\na;blue house;villa, «Azur»\nb;cat;matou\n",
        "Our terms;\nterm_fr;English term\nvilla, «Azur»;blue house\nmatou;cat\n",
        "Nummer;Wort;Mot\n1;blue house;villa, «Azur»\n2;cat;matou\n",
        "Term;Definition;French\nblue house;a;villa, «Azur»\ncat;b;matou\n",
        "eng\tfra\nblue house\tvilla, «Azur»\tsee memo\ncat\tmatou\n",
    ],
)
def test_a_glossary_as_spreadsheets_save_it(write, content):
    assert read_glossary(TextFile(str(write("terms", content))), ("en", "fr")).terms == TERMS


@pytest.mark.parametrize(
    "row", ["no,non", "source,origine", "my,mon", "de,de", "a;b,c\nd,e", "French,français", "#a,#b"]
)
def test_other_first_rows_are_terms(write, row):
    terms = read_glossary(TextFile(str(write("terms", row))), ("en", "fr")).terms
    assert terms[0] == tuple(row.split("\n")[0].split(","))


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("a,b\nc\n", "line 2"),
        ("a,b\nc,d, e\n", "line 2"),
        ('a,b\n"c,d\ne,f\n', "line 2"),
        ('a\t"b\nc\td\ne\t5"\n', "line 1"),
        ("source,target\n", "no terms"),
    ],
)
def test_a_broken_glossary_is_refused_with_its_line(write, content, phrase):
    terms = write("terms.csv", content)
    assert cli("translate", MODEL, write("in", "a"), "--terms", terms).refused(terms, phrase)


TBX = """<tbx xmlns="urn:iso:std:iso:30042:ed-2"><text><body><conceptEntry>
<langSec xml:lang="fr-FR">
<termSec><term>greffier</term><termNote>deprecatedTerm</termNote></termSec>
<termSec><term>minet</term></termSec>
<termSec><term>matou</term><termNote>preferredTerm-admn-sts</termNote></termSec></langSec>
<langSec xml:lang="en"><termSec><term>cat</term></termSec><termSec><term>tom
cat</term></termSec></langSec></conceptEntry></body></text></tbx>"""


def test_tbx_is_read_and_written(write, tmp_path):
    file = TextFile(str(write("terms.tbx", TBX)))
    assert read_glossary(file, ("en", "fr")).terms == [("cat", "matou"), ("tom cat", "matou")]
    with pytest.raises(fairseq_align.InputError, match="has fr-FR, en terms"):
        read_glossary(file, ("en", "de"))

    out, links = tmp_path / "out.tbx", write("links", "0-0\n")
    assert (
        cli("lexicon", write("a.en", "R&D"), write("a.fr", "a<b"), links, "--out", out).status == 0
    )
    assert read_glossary(TextFile(str(out)), ("fr", "en")).terms == [("a<b", "R&D")]
    unnamed = write("a", "a"), write("b", "b")
    assert cli("lexicon", *unnamed, links, "--out", out).refused("--languages", status=2)


@pytest.mark.parametrize(
    "rows", ["key,clé,noun\ndoor,porte,noun", "MP3,lecteur,noun\nCO2,gaz,noun"]
)
def test_terms_are_not_taken_for_ids(write, rows):
    terms = read_glossary(TextFile(str(write("terms", rows))), ("en", "fr")).terms
    assert terms == [tuple(row.split(",")[:2]) for row in rows.split("\n")]


def test_an_acronym_is_not_the_word_with_its_letters():
    found = Glossary({"IT": "1", "US": "2", "HOUSE": "3"}.items()).find("it us It US house IT")
    assert "".join(match.target for match in found) == "231"


def test_a_glossary_with_swapped_columns_is_refused(write):
    command = "translate", MODEL, write("in", "the cat sees a house"), "--terms"
    assert cli(*command, write("terms.csv", "matou,cat")).refused("'cat' from the second", "header")
    assert "matou" in cli(*command, write("terms.csv", "target,source\nmatou,cat")).lines[0]
    for unused in ("boat,navire", "source,target\nmatou,cat"):
        assert cli(*command, write("terms.csv", unused)).lines == cli(*command[:-1]).lines


def test_the_longest_match_stands_whatever_its_case():
    terms = {"a b": "1", "b c d": "2", "cat": "3", "US": "4", "us": "5", "房子": "6", "zoë": "7"}
    found = Glossary(terms.items()).find("A  B c D, cats (Cat) us US 蓝色的房子 Zoe\u0308’s")
    assert "".join(match.target for match in found) == "235467"


def put(source, target, links, terms, doubtful="", tokenize=False):
    def parsed(text):
        return {Link(*map(int, link.split("-"))): 0.9 for link in text.split()}

    sides = split_words(source, tokenize), split_words(target, tokenize)
    draft = Draft(
        *sides, PairLinks(frozenset(parsed(links)), confidences=parsed(f"{links} {doubtful}"))
    )
    draft = put_terms(draft, Glossary(terms.items()).find(source), tokenize)
    return draft.target.text, " ".join(map(str, sorted(draft.links.sure)))


@pytest.mark.parametrize(
    ("source", "target", "links", "term", "text", "new_links"),
    [
        ("a X b", "un x1 x2 be", "0-0 1-1 1-2 2-3", "T", "un T be", "0-0 1-1 2-2"),
        ("a X b", "un be x", "0-0 1-2 2-1", "T U", "un be T U", "0-0 1-2 1-3 2-1"),
        ("a (X).", "un (x).", "0-0 1-1", "T", "un (T).", "0-0 1-1"),
        ("a X b", "un be", "0-0 2-1", "T", "un T be", "0-0 1-1 2-2"),
        ("X b", "be", "1-0", "T", "T be", "0-0 1-1"),
        ("a X.", "un.", "0-0", "T", "un T.", "0-0 1-1"),
        ("a X b", "un x1 de x2 be", "0-0 1-1 1-3 2-4", "T", "un T be", "0-0 1-1 2-2"),
        ("X b", "x1 be x2", "0-0 0-2 1-1", "T", "T be", "0-0 1-1"),
        ("a X b", "un t be", "0-0 2-2", "T", "un T be", "0-0 1-1 2-2"),
        ("a X", "T x", "0-0 1-1", "T", "T T", "0-0 1-1"),
        ("of X", "de l'eau", "0-0 1-1", "eau", "de l'eau", "0-0 1-1"),
        ("X it", "prends-le", "0-0", "prends", "prends-le", "0-0"),
        ("X b", "l'homme dort", "0-0 1-1", "individu", "l'individu dort", "0-0 1-1"),
        ("X b", "x1 (très x2) be", "0-0 0-2 1-3", "T", "T (très) be", "0-0 1-2"),
        ("a X .", "un x .", "0-0 1-1 1-2", "T", "un T .", "0-0 1-1"),
        ("a X b", "un etc. be", "0-0 1-1 2-2", "Inc.", "un Inc. be", "0-0 1-1 2-2"),
    ],
)
def test_a_term_takes_the_place_of_its_rendering(source, target, links, term, text, new_links):
    assert put(source, target, links, {"x": term}) == (text, new_links)


def test_doubtful_links_find_a_rendering_that_has_no_others():
    assert put("a X", "un x", "0-0", {"x": "T"}, doubtful="1-0 1-1")[0] == "un T"


def test_unspaced_text_gets_no_spaces():
    terms = {"cats": "小猫", "I": "本人"}
    assert (
        put("I like cats.", "喜欢猫。", "1-0 2-1 3-2", terms, tokenize=True)[0] == "本人喜欢小猫。"
    )


def test_a_term_must_be_a_whole_word_or_a_whole_part_of_a_compound():
    glossary = Glossary({"can": "1", "mail": "2", ".NET": "3", "eau": "4"}.items())
    text = "can't e-mail. Net mail.txt can's l'eau mail-boat can/eau"
    assert "".join(m.target for m in glossary.find(text) if is_whole(m, text)) == "14214"


@given(st.integers(1, 6), st.lists(st.sampled_from(["x", "y,", "(z)", "."]), min_size=1), st.data())
def test_every_term_comes_out_once_and_other_words_stay(count, target, data):
    cells = [f"{i}-{j}" for i in range(count) for j in range(len(target))]
    links, doubtful = (" ".join(data.draw(st.sets(st.sampled_from(cells)))) for _ in range(2))
    terms = {f"s{i}": f"T{i}" for i in data.draw(st.sets(st.integers(0, count - 1)))}
    target = [re.sub("[xyz]", f"w{j}", word) for j, word in enumerate(target)]
    text, *_ = put(
        " ".join(f"s{i}" for i in range(count)), " ".join(target), links, terms, doubtful
    )
    found = re.findall(r"\w+", text)
    assert sorted(word for word in found if word[0] == "T") == sorted(terms.values())
    assert len(set(found)) == len(found) and "  " not in text and text == text.strip()
    linked = [link.split("-") for link in links.split()]
    for i, j in linked:
        if "w" in target[int(j)] and not any(f"s{a}" in terms for a, b in linked if b == j):
            assert f"w{j}" in found, i


def test_what_counts_as_a_name():
    pieces = {"Paris": 1, "Kowalczyk": 5, "Hausboot": 2, "strange": 4, "Ж": None, "⌘": None}
    text = (
        "Paris, Kowalczyk: Hausboot Ж Kowalczyk strange, A320 ⌘ 3.50 10% 2nd -5 $25 1990–5 3-year"
    )
    always = ["A320", "⌘", "3.50", "10%", "-5", "$25", "1990–5", "3"]
    for words, expected in (False, always), (True, ["Kowalczyk", "Ж Kowalczyk", *always]):
        found = find_names(text, lambda word: pieces.get(word, 1), words)
        assert [name.target for name in found] == expected


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("3.5 250,000 12 A4", "3,5 et 250 000 et 112 A4", ["12"]),
        ("at 5 pm", "à 17 h", []),
        ("5km and 3", "5 km et trois", ["3"]),
    ],
)
def test_numbers_that_the_model_wrote_itself_are_left(source, translation, expected):
    names = find_names(source, lambda word: 1)
    assert [name.target for name in lacking(names, source, translation)] == expected


@pytest.fixture(scope="module")
def model():
    return fairseq_align.load(MODEL)


SENTENCE = "the cat sees a house"


def test_translate_uses_terms_that_the_vocabulary_lacks(model, write):
    plain = model.translate(SENTENCE).text
    terms, text = (
        write("terms.csv", "en,fr\nHOUSE,Дом 7\nboat,navire\n"),
        write("in", f"{SENTENCE}\n\n"),
    )
    record, empty = map(
        json.loads, cli("translate --format jsonl", MODEL, text, "--terms", terms).lines
    )
    assert record["target"] == plain.replace("maison", "Дом 7") != plain
    assert [record["target_words"][j] for i, j in record["links"] if i == 4] == ["Дом", "7"]
    assert empty["target"] == "" and "unapplied" not in record
    assert model.translate(SENTENCE, terms={"house": "Дом 7"}).text == record["target"]
    assert "boat" in model.translate("le chat voit un navire", terms=terms, reverse=True).text


def test_a_term_in_a_compound_is_applied(model):
    result = model.translate("the cat sees a house-boat", terms={"house": "villa"})
    assert (4, result.target_words.index("villa")) in result.links and not result.unapplied


@pytest.mark.parametrize("invisible", ["\xad", "\u200b", "\u200c", "\u2060"])
@pytest.mark.parametrize("tokenize", [None, True])
def test_invisible_characters_change_no_translation(model, invisible, tokenize):
    source = f"the cat sees a hou{invisible}se today"
    for terms in (None, {"house": "villa"}):
        clean, found = model.translate(
            [source.replace(invisible, ""), source], terms=terms, tokenize=tokenize
        )
        assert found.text == clean.text
        assert [source[a:b] for a, b in found.source_offsets] == found.source_words
        assert found.links[-1] == (len(found.source_words) - 1, clean.links[-1][1])


def test_joiners_that_a_script_needs_are_kept():
    for text in ("می\u200cخواهم", "क्\u200dष", "👩\u200d🌾", "ไป\u200bมา"):
        assert visible(text).text == text


def test_each_sentence_is_translated_and_linked_by_itself(model):
    sentences = ["The cat sees a house.", "The big girl sees the big horse!"]
    first, second = model.translate(sentences)
    both = model.translate(" ".join(sentences))
    assert both.text == f"{first.text} {second.text}"
    moved = [(i + 5, j + len(first.target_words)) for i, j in second.links]
    assert both.links == first.links + moved


@pytest.mark.parametrize("tokens", [[], ["▁."], ["▁chat"] * 48])
def test_a_failed_translation_never_replaces_a_draft(monkeypatch, write, tokens):
    monkeypatch.setattr(
        "fairseq_align.apps.translator.best_translations",
        lambda network, sources, beam: [[tokens] for _ in sources],
    )
    draft = 'msgid "the cat sees %s"\nmsgstr "mon brouillon %s"\n'
    result = cli("translate --retranslate", MODEL, write("a.po", draft))
    assert result.out == draft and "line 1" in result.err and "left as it was" in result.err


@pytest.mark.parametrize(
    "name", ["Żółw", "東京", "-$1,234", "{0}", "%s", "👍🏽", "https://example.org/a_b?c=1"]
)
def test_what_the_model_cannot_spell_is_copied(model, name):
    source, is_word = f"the cat sees {name} today", name.isalpha()
    assert model.translate(source).target_words.count(name) == (not is_word)
    assert model.translate(source, copy_names=True).target_words.count(name) == 1


def test_translate_keeps_tags_and_escapes_text(model, write):
    source = 'the <a href="x?a=1&amp;b">cat</a> sees a <b>house</b><br/>'
    result = model.translate(source, markup=True, terms={"house": "R&D <lab>"})
    assert '<a href="x?a=1&amp;b">chat</a>' in result.text
    assert "<b>R&amp;D &lt;lab&gt;</b>" in result.text and result.text.endswith("<br/>")
    assert [source[a:b] for a, b in result.source_offsets] == SENTENCE.split()
    assert result.text[slice(*result.target_offsets[1])] == "chat"
    assert model.translate("<br/>", markup=True).text == "<br/>"
    broken = write("in", "a\n<b>a\n")
    left = cli("translate --markup", MODEL, broken)
    assert left.lines[1] == "<b>a ||| " and f"{broken}, line 2" in left.err


def test_align_skips_tags_and_project_takes_a_model(model, write):
    source, target = "the <b> cat </b> sees a <i>house</i>", "le chat voit une maison"
    aligned = model.align(source, target, markup=True)
    assert aligned.links == model.align(SENTENCE, target).links
    files = write("src", source), write("tgt", target)
    assert cli("align --markup", MODEL, *files).lines == [str(aligned)]
    expected = "le <b> chat </b> voit une <i>maison</i>"
    assert (
        cli("project", *files, MODEL).lines == [fairseq_align.project(aligned).text] == [expected]
    )
    labels = fairseq_align.project_labels(
        model.align(SENTENCE, target), ["O", "B-X", "O", "B", "I"]
    )
    assert labels.labels == ["O", "B-X", "O", "B", "I"]
