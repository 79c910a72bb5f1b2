"""Reading PO files as msgfmt does, and writing them back without damage."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import cli
from support.paths import FORMAT_3_MODEL, HMM_MODEL

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile
from fairseq_align.formats.po import Po
from fairseq_align.formats.po_syntax import quoted

RUSSIAN = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && n/10%10!=1 ? 1 : 2;"
ARABIC = "nplurals=6; plural=n<3 ? n : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5;"
FRENCH = "nplurals=2; plural=(n > 1);"

needs_msgfmt = pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")


def header(language="fr", rule=FRENCH, charset="UTF-8"):
    fields = f"Language: {language}\nContent-Type: text/plain; charset={charset}\n"
    return f'msgid ""\nmsgstr {quoted(f"{fields}Plural-Forms: {rule}{chr(10)}")}\n\n'


def units(path, language=""):
    return list(Po(TextFile(str(path))).units(("en", language)))


def written(path, targets, language="", is_new=True):
    out = path.with_name("out.po")
    Po(TextFile(str(path))).write(("en", language), targets, str(out), is_new)
    return out


def msgfmt(path, *flags):
    command = ["msgfmt", *flags, "-o", path.with_suffix(".mo"), path]
    return subprocess.run(command, capture_output=True, text=True, errors="replace")


READ = {
    'msgid "a"\nmsgstr\n"b"\n': [("a", "b")],
    'msgid"a"msgstr"b" msgid "c" msgstr "d" # e': [("a", "b"), ("c", "d")],
    'msgid "a"\nmsgstr "\\303" "\\251\\x41\\t\\\\n"\n': [("a", "éA\t\\n")],
    'msgid "a\\\nb"\nmsgstr "c\u2028d"\n': [("ab", "c\u2028d")],
    'msgid "a"\nmsgid_plural "b"\nmsgstr [ 0 ] "c"\nmsgstr[01] "d"': [("a", "c"), ("b", "d")],
    '#~| msgid "x"\n#~ msgid "y"\n#~ msgstr "z"\n#~\nmsgid "a"\nmsgstr ""': [("a", "")],
    'msgid "a"\nmsgstr "b"\nmsgctxt ""\nmsgid "a"\nmsgstr "c"': [("a", "b"), ("a", "c")],
}
REFUSED = {
    'msgid "a"\nmsgid_plural "b"\n\n#, fuzzy\nmsgid "c"\nmsgstr "d"\n': "line 7: .* no msgstr",
    'msgid "a"\nmsgid "c"\nmsgstr "d"\n': "line 7: .* no msgstr",
    'msgid "a"\nmsgstr "b"\nmsgid "a"\nmsgstr "c"\n': "line 9: .* also at line 7",
    'msgid "a"\nmsgstr "b\\q"\n': r"line 8: \\q is not an escape",
    'msgid "a"\nmsgstr "b\n': "line 8: .* closing quotation mark",
    'msgid "a"\nmsgstr "say "b""\n': "line 8: expected msgid, not 'b'",
    'msgid "a"\nmsgid_plural "b"\nmsgstr[0] ""\nmsgstr[2] ""\n': "line 10: expected msgid",
    'msgid "a"\nmsgstr[0] "b"\n': "line 7: .* no msgstr",
    '#~ msgid "a"\nmsgstr "b"\n': "line 7: .* no msgstr",
    'msgid "a"\nmsgstr\n': "line 8: msgstr has no string",
}


@pytest.mark.parametrize("entries", READ)
def test_every_layout_is_read(write, entries):
    assert [unit[:2] for unit in units(write("a.po", header() + entries))] == READ[entries]


@pytest.mark.parametrize("entries", REFUSED)
def test_a_syntax_error_is_refused_with_its_line(write, entries):
    with pytest.raises(InputError, match=REFUSED[entries]):
        units(write("a.po", header() + entries))


def test_other_line_ends_and_utf_16_are_refused(write):
    text = f"# a comment\n{header()}"
    for content, cause in (text.replace("\n", "\r"), "CR alone"), (text.encode("utf-16"), "UTF-16"):
        with pytest.raises(InputError, match=cause):
            units(write("a.po", content))


@needs_msgfmt
def test_msgfmt_reads_and_refuses_the_same_files(write):
    for entries in [*READ, *REFUSED]:
        assert (msgfmt(write("a.po", header() + entries)).returncode == 0) == (entries in READ)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("charset", "kept", "new"),
    [
        ("UTF-8", b"gar\\303\\247on", "é"),
        ("ISO-8859-1", "garçon".encode(), "é"),  # the label is wrong
        ("CP932", b"\x95\x5c\x87\x90", "表"),  # a backslash's byte, and a character with two codes
    ],
)
def test_all_that_did_not_change_keeps_its_bytes(write, newline, charset, kept, new):
    entries = b'# \xff\n#, c-format\nmsgid ""\n  "a"\nmsgid_plural "b"\nmsgstr[0] "%s" "x"\n' % kept
    entries += b'msgstr[1]  ""\n\n\n#| msgid "x"\nmsgid "c"\nmsgstr ""\n#~ msgid "d"\n#~ msgstr ""'
    before = header(charset=charset).encode() + entries
    after = before.replace(b'msgstr[1]  ""', f'msgstr[1] "{new}"'.encode(charset))
    after = after.replace(b"#, c", b"#, fuzzy, c").replace(b"#|", b"#, fuzzy\n#|")
    after = after.replace(b'"c"\nmsgstr ""', b'"c"\nmsgstr ""\n"e\\n"\n"f"')
    path = write("a.po", before.replace(b"\n", newline))
    assert written(path, [None] * 3).read_bytes() == path.read_bytes()
    assert written(path, [None, new, "e\nf"]).read_bytes() == after.replace(b"\n", newline)


def test_a_translation_that_the_charset_cannot_hold_is_named(write, caplog):
    text = header(charset="ISO-8859-1") + 'msgid "a"\nmsgstr ""\n'
    latin = write("a.po", f"{text}# é\n".encode("latin-1"))
    assert written(latin, ["œ"]).read_bytes() == latin.read_bytes()
    assert "line 7" in caplog.text and "msgconv" in caplog.text
    # ASCII is also UTF-8, so only the header has to change.
    assert units(written(write("b.po", text), ["œ"]))[0].target == "œ"


@given(st.text(st.sampled_from(' a"\\\n\r\t\a#%é\u2028\x85'), min_size=1, max_size=12))
def test_any_string_is_written_and_read_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.po"
    path.write_text(f'msgid {quoted(text)}\nmsgstr ""\n', encoding="utf-8")
    assert [unit[:2] for unit in units(written(path, [text]))] == [(text, text)]


def test_a_fuzzy_translation_is_unreviewed(write):
    entries = '#, fuzzy\nmsgid "a"\nmsgstr "b"\nmsgid "c"\nmsgstr "d"\n'
    path = write("a.po", header() + entries)
    assert [(u.state, u.is_unreviewed) for u in units(path)] == [("fuzzy", True), ("", False)]
    assert units(written(path, [None, "<b>d</b>"], is_new=False))[1].is_unreviewed


@pytest.mark.parametrize(
    ("rule", "singular", "sources"),
    [
        (RUSSIAN, "%d file", "SPP"),
        (RUSSIAN, "one file", "PPP"),  # the first form is also for 21
        (ARABIC, "one file", "PSPPPP"),  # the first form is for 0
        (FRENCH, "one file", "SP"),
        ("nplurals=2; plural=n != 1;", "one %s", "PP"),  # printf would take the number for %s
        ("nplurals=1; plural=0;", "%d file", "P"),
    ],
)
def test_the_source_of_a_plural_form_follows_the_rule(write, rule, singular, sources):
    entry = f'#, c-format\nmsgid "{singular}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""'
    found = units(write("a.po", header(rule=rule) + entry))
    assert [unit.source for unit in found] == [{"S": singular, "P": "%d files"}[s] for s in sources]


TEMPLATE = r"""#, fuzzy
msgid ""
msgstr ""
"Project-Id-Version: "
"cats\n"
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; "
"plural=EXPRESSION;\n"
"""
PLURAL = '\nmsgid "cat"\nmsgid_plural "cats"\nmsgstr[0] ""\nmsgstr[1] ""\n'


@pytest.mark.parametrize("start", [TEMPLATE, 'msgid ""\nmsgstr "MIME-Version: 1.0"\n', ""])
@pytest.mark.parametrize(("language", "forms"), [("fr-CA", 2), ("ru", 3), ("ar", 6), ("ja", 1)])
def test_a_translated_template_gets_the_header_of_its_language(write, start, language, forms):
    path = written(write("a.pot", start + PLURAL), ["é"] * forms, language)
    text = path.read_text(encoding="utf-8")
    assert f'"Language: {language.replace("-", "_")}\\n"' in text and "charset=UTF-8" in text
    assert f"nplurals={forms};" in text and text.count("msgstr[") == forms
    assert start != TEMPLATE or '"Project-Id-Version: "\n"cats\\n"' in text
    if shutil.which("msgfmt"):
        assert msgfmt(path, "-c", "-f").returncode == 0


def test_translations_into_english_are_not_taken_for_sources(write):
    text = header("en_GB") + 'msgid "the neighbor"\nmsgstr "the neighbour"\n'
    assert cli("align", HMM_MODEL, write("a.po", text)).refused("X-Source-Language", status=2)
    french = text.replace("Language: en_GB", "Language: en_GB\\nX-Source-Language: fr")
    assert (
        '"source": "the neighbour"'
        in cli("align --format jsonl", HMM_MODEL, write("a.po", french)).out
    )


def test_translate_fills_a_file_as_gettext_needs_it(write):
    entry = '#, c-format\nmsgid "the cat sees %s\\n"\nmsgstr ""\n'
    done = write("done.po", cli("translate", FORMAT_3_MODEL, write("a.po", header() + entry)).out)
    (unit,) = units(done)
    assert unit.target.startswith("le chat") and unit.target.endswith("%s\n") and unit.is_unreviewed
    german = write("de.po", header("de") + entry)
    assert cli("translate", FORMAT_3_MODEL, german).refused("the model has en and fr", status=2)


def test_a_plural_gets_the_forms_of_the_files_language(write):
    entry = 'msgid "the cat sees {{ n }}|the dog sees {{ n }}"\nmsgstr ""\n'
    path = write("a.po", header("ru", RUSSIAN) + entry)
    done = write("done.po", cli("translate --languages en ru", FORMAT_3_MODEL, path).out)
    assert [form.split()[1] for form in units(done)[0].target.split("|")] == [
        "chat",
        "chien",
        "chien",
    ]
