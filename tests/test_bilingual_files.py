"""TMX, XLIFF, PO and tables, wherever parallel text goes in, and written back."""

import gzip
import html
import json

import pytest
from lxml import etree
from support.commands import cli
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, GOLD, HMM_MODEL, lines, manifest

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import open_parallel

TMX = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en-GB"/><body>
<!-- a comment -->
<tu tuid="one"><prop type="x">kept</prop>
  <tuv xml:lang="FR-fr"><seg>le <bpt i="1">&lt;b&gt;</bpt>chat<ept i="1">end</ept> voit
une maison</seg></tuv>
  <tuv xml:lang="en-GB"><seg>the <ph>code</ph> cat sees a house</seg></tuv></tu>
<tu><tuv xml:lang="en-GB"><seg>the <hi>cat</hi> sees &product;</seg></tuv></tu>
</body></tmx>
"""
XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:o="urn:o">
<file source-language="en" target-language="fr" original="a"><body>
  <trans-unit id="one" o:kept="yes">
    <source>the <g id="1" o:k="v">cat</g> sees a house</source>
    <target>le chat voit une maison</target>
    <alt-trans><target>not this</target></alt-trans>
  </trans-unit>
  <trans-unit id="2"><source>the <g id="1">cat</g> sees </source><note>kept</note></trans-unit>
  <group translate="no"><trans-unit id="3"><source>the cat</source></trans-unit></group>
</body></file></xliff>
"""
XLIFF_2 = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
<file id="f"><unit id="one"><notes><note>kept</note></notes>
  <segment><source>the <pc id="1">cat</pc> sees a <ph id="2"/> house</source>
    <target>le chat voit une maison</target></segment></unit>
<unit id="two"><segment id="a"><source><![CDATA[the cat]]></source></segment>
  <ignorable><source> </source></ignorable><segment><source>a house</source></segment></unit>
</file></xliff>
"""
PO = r"""# kept
msgid ""
msgstr ""
"Language: fr\n"
"Content-Type: text/plain; charset=UTF-8\n"

msgctxt "one"
msgid "the cat "
"sees a house"
msgstr "le chat voit une maison"

#: cats.c:1
#, c-format
msgid "the cat sees %s\n"
msgid_plural "%d cats see %s\n"
msgstr[0] ""
msgstr[1] ""

#~ msgid "old"
#~ msgstr ""
"""
CSV = 'French,id,English\r\nle chat voit une maison,one,"the cat\nsees a house"\r\n,2,"a, b"\r\n'
FILES = {"m.tmx": TMX, "m.xlf": XLIFF_1, "m.xliff": XLIFF_2, "m.po": PO, "m.csv": CSV}
LINKS = [[n, n] for n in range(5)]


def records(*command):
    return list(map(json.loads, cli(*command, "--format jsonl").lines))


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("m.tmx", ["one", "2"]),
        ("m.xlf", ["one", "2", "3"]),
        ("m.xliff", ["one", "two/a", "two/2"]),
        ("m.po", ["one|the cat sees a house", "the cat sees %s\n[0]", "the cat sees %s\n[1]"]),
        ("m.csv", ["one", "2"]),
    ],
)
def test_each_unit_gives_a_result_with_its_id_and_without_its_codes(write, name, ids):
    file = write(name, FILES[name])
    found = records("align", HMM_MODEL, file)
    assert [record["id"] for record in found] == ids
    first = found[0]
    assert first["source_words"] == ["the", "cat", "sees", "a", "house"] and first["links"] == LINKS
    assert [first["target"][a:b] for a, b in first["target_offsets"]] == first["target_words"]
    assert not found[1]["links"]

    labelled = records("label", file, "--languages fr en")[0]
    assert (labelled["id"], labelled["target_words"]) == (ids[0], first["source_words"])
    saved = write(f"{name.upper()}.gz", gzip.compress(f"\ufeff{FILES[name]}".encode()))
    assert records("align", HMM_MODEL, saved) == found


def test_a_file_is_read_in_the_encoding_that_it_declares(write):
    tmx = write("m.tmx", TMX.replace("UTF-8", "UTF-16").replace("chat", "chât").encode("utf-16"))
    po = write("m.po", PO.replace("UTF-8", "ISO-8859-1").replace("chat", "chât").encode("latin-1"))
    for file in (tmx, po):
        assert records("align", HMM_MODEL, file)[0]["target_words"][1] == "chât"


def test_a_tsv_may_have_ids_and_quotation_marks(write):
    table = write("m.tsv", 'key\ten\tfr\nk\t"a" b\t"c ""d"""\n')
    (found,) = records("label", table, "--languages en fr")
    assert (found["id"], found["source"], found["target"]) == ("k", '"a" b', 'c "d"')


def test_a_spreadsheets_tsv_may_have_cells_of_several_lines(write):
    table = write("m.tsv", '"id"\t"source"\t"target"\t"de"\n1\t"a\nb"\tc\td\n')
    assert [(r["source"], r["target"]) for r in records("label", table, "--languages en de")] == [
        ("a\nb", "d")
    ]
    assert cli("label", table, "--languages source dee").refused("not both", status=2)


def test_another_variety_is_neither_read_nor_replaced(write):
    memory = write("m.tmx", TMX.replace("FR-fr", "fr-CA"))
    done = cli("translate --retranslate --languages en fr-FR", FORMAT_2_MODEL, memory).out
    assert done.count('xml:lang="fr-FR"') == 2 and "voit\nune maison" in done


def test_project_changes_nothing_of_a_translation_but_its_tags(write):
    po = 'msgid "%d <b>cat</b>"\nmsgstr "un > chat & x"\n'
    done = cli("project", write("m.po", po), write("links", "0-0 1-2")).out
    assert done == "#, fuzzy\n" + po.replace("chat", "<b>chat</b>")


def test_ambiguous_languages_are_listed(write):
    more = '<tuv xml:lang="de"><seg>a</seg></tuv><tuv xml:lang="en-US"><seg>b</seg></tuv></tu>'
    file = write("m.tmx", TMX.replace("</tu>", more, 1))
    assert cli("label", file).refused("en-GB, FR-fr, de, en-US", "--languages", status=2)
    assert cli("label", file, "--languages en it").refused("not both en and it", status=2)
    assert cli("label", file, "--languages en de").refused("en may be en-GB or en-US", status=2)
    assert records("label", file, "--languages en-us de")[0]["source"] == "b"
    assert cli("label", file, file).refused("give it alone", status=2)


def test_no_entity_is_loaded_and_a_bomb_is_refused(write):
    secret = write("secret", "hidden")
    declared = f'<!DOCTYPE tmx [<!ENTITY product SYSTEM "file://{secret}">]>'
    file = write("m.tmx", TMX.replace('<!DOCTYPE tmx SYSTEM "tmx14.dtd">', declared))
    assert records("label", file)[1]["source_words"][-1] == "&product;"

    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    declared = f'<!DOCTYPE tmx [<!ENTITY e0 "ha">{levels}<!ENTITY product "&e10;">]>'
    bomb = write("bomb.tmx", TMX.replace('<!DOCTYPE tmx SYSTEM "tmx14.dtd">', declared))
    assert cli("label", bomb).refused(bomb, "entit")


def test_a_large_embedded_file_is_read_unless_entities_are_declared(write, tmp_path):
    header = f"<header><internal-file>{'A' * 11_000_000}</internal-file></header><body>"
    large = XLIFF_1.replace("<body>", header)
    text = open_parallel([TextFile(str(write("m.sdlxliff", large)))])
    assert list(text) == list(open_parallel([TextFile(str(write("m.xlf", XLIFF_1)))]))
    text.write([None] * 3, str(tmp_path / "out"))
    assert header in (tmp_path / "out").read_text()
    with pytest.raises(InputError, match="limit"):
        open_parallel([TextFile(str(write("e.xlf", f'<!DOCTYPE xliff [<!ENTITY a "b">]>{large}')))])


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("m.tmx", TMX.replace("</hi>", ""), "line 9"),
        ("m.tmx", XLIFF_1, "holds <xliff>"),
        ("m.xlf", "", "not well-formed"),
        ("m.po", PO.replace('house"', "house"), "line 9"),
        ("m.po", PO.replace("msgctxt", "context"), "line 7"),
        ("m.csv", "en,fr\na,b\nc,d,e\n", "line 3"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(write, name, content, phrase):
    assert cli("label", write(name, content)).refused(name, phrase)


def test_one_file_stands_for_both_sides_in_every_command(write, tmp_path):
    units = "".join(
        f'<tu><tuv xml:lang="en"><seg><ph>x</ph>{a}</seg></tuv>'
        f'<tuv xml:lang="fr"><seg>{b}</seg></tuv></tu>'
        for a, b in zip(lines(ENGLISH), lines(FRENCH), strict=True)
    )
    memory, plain = write("m.tmx", f"<tmx><body>{units}</body></tmx>"), (ENGLISH, FRENCH)
    for name, text in (("one", [memory]), ("two", plain)):
        gold = "--train-gold", *text, GOLD, "--gold", *text, GOLD
        assert cli("train --no-networks", *gold, *text, "--out", tmp_path / name).status == 0
        assert cli("view", *text, GOLD, "--out", tmp_path / f"{name}.html").status == 0
    assert manifest(tmp_path / "one") == manifest(tmp_path / "two")
    assert lines(tmp_path / "one.html") == lines(tmp_path / "two.html")
    assert cli("score", GOLD, GOLD, "--text", memory).status == 0
    entries = [
        [row.split("\t")[:3] for row in cli("lexicon", *t, GOLD).lines] for t in ([memory], plain)
    ]
    assert entries[0] == entries[1]


def canonical(text):
    return etree.tostring(etree.fromstring(text.encode()), method="c14n").decode()


def test_translate_fills_xliff_and_keeps_all_else(write):
    result = cli("translate", FORMAT_2_MODEL, write("m.xlf", XLIFF_1))
    target = '<target state="needs-review-translation">le <g id="1">chat</g> voit </target>'
    assert canonical(result.out) == canonical(XLIFF_1.replace("<note>", f"{target}<note>"))
    assert "1 units keep" in result.err
    again = cli("translate --retranslate", FORMAT_2_MODEL, write("m.xlf", XLIFF_1)).out
    assert 'le <g id="1" o:k="v">chat</g> voit une maison</target>' in again

    second = cli("translate", FORMAT_2_MODEL, write("m.xliff", XLIFF_2)).out
    assert "<target><![CDATA[le chat" in second and 'trgLang="fr"' in second
    assert second.count('state="translated"') == 2 and "<note>kept</note>" in second


def test_marked_segments_are_translated_one_by_one(write):
    marks = '<mrk mtype="seg" mid="1">the cat sees</mrk> <mrk mtype="seg" mid="2">a house</mrk>'
    source = XLIFF_1.replace("<note>", f"<seg-source>{marks}</seg-source><note>")
    done = write("done.xlf", cli("translate", FORMAT_2_MODEL, write("m.sdlxliff", source)).out)
    found = {record["id"]: record["target"] for record in records("align", HMM_MODEL, done)}
    assert found["2/1"].startswith("le chat") and found["2/2"].startswith("une ")


def test_translate_adds_a_language_to_tmx(write):
    done = cli("translate", FORMAT_2_MODEL, write("m.tmx", TMX)).out
    start, end = done.index('<tuv xml:lang="fr"'), done.rindex("</tu>")
    assert done[:start] + done[end:] == TMX
    assert "<hi>chat</hi>" in done[start:end] and done[start:end].count("&product;") == 1


def test_one_bad_segment_is_named_and_left(write):
    broken = PO + '\nmsgctxt "bad"\nmsgid "the <b>cat</i>"\nmsgstr ""\n'
    result = cli("translate", FORMAT_2_MODEL, write("m.po", broken))
    assert "unit 'bad|the <b>cat</i>'" in result.err and "left as it was" in result.err
    assert result.lines[-3:] == broken.split("\n")[-4:-1] and '[0] ""' not in result.out


def test_project_writes_a_file_back(write):
    target = '<target state="needs-review-translation">le <g id="1" o:k="v">chat</g>'
    tagged = XLIFF_1.replace("<target>le chat", target)
    for links in (HMM_MODEL, write("links", "0-0 1-1 4-4\n\n\n")):
        assert canonical(cli("project", write("m.xlf", XLIFF_1), links).out) == canonical(tagged)
    assert canonical(cli("project", write("m.xlf", tagged), HMM_MODEL).out) == canonical(tagged)


@pytest.mark.parametrize("held", ["<![CDATA[{}]]>".format, html.escape])
def test_html_inside_xliff_is_no_words_and_is_moved(write, held):
    def job(target):
        source = held("<p>the <b>cat</b> sees a house</p>")
        unit = f"<trans-unit id='1'><source>{source}</source>{target}</trans-unit>"
        languages = 'source-language="en" target-language="fr"'
        return write("m.xlf", f"<xliff><file {languages}><body>{unit}</body></file></xliff>")

    def written(*command):
        return etree.fromstring(cli(*command).out.encode()).findtext(".//target")

    untagged = job(f"<target>{held('le chat voit une&nbsp;maison')}</target>")
    assert records("align", HMM_MODEL, untagged)[0]["source_words"][:2] == ["the", "cat"]
    assert written("project", untagged, HMM_MODEL) == "<p>le <b>chat</b> voit une&nbsp;maison</p>"
    partly = job(f"<target>{held('<p>le chat voit une maison</p>')}</target>")
    assert "only some of its tags" in cli("project", partly, HMM_MODEL).err
    assert written("translate", FORMAT_2_MODEL, job("")) == "<p>le <b>chat</b> voit une maison</p>"
