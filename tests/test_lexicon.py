"""``lexicon``."""

import csv
from itertools import cycle

import pytest
from support.commands import cli, spawn
from support.paths import ENGLISH, FRENCH, HMM_MODEL, MODEL, lines

import fairseq_align
from fairseq_align.apps.glossary import read_glossary
from fairseq_align.apps.inflection import are_forms
from fairseq_align.files.reading import TextFile
from fairseq_align.files.tables import write_table
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.results import alignment_of
from fairseq_align.text.words import split_words

PAIRS = """The house. ||| La maison.
the potato ||| la pomme de terre
the cat , ||| le chat ,
the ||| la
"""
LINKS = "0-0 1-1\n0-0 1-1 1-2 1-3\n0-0 1-1 2-2\n0-0\n"


def test_counts_and_probabilities_by_hand(write):
    rows = [
        r.split("\t") for r in cli("lexicon", write("pairs", PAIRS), write("links", LINKS)).lines
    ]
    assert rows[0][:3] == ["source", "target", "count"]
    assert [row[:6] for row in rows[1:]] == [
        ["the", "la", "3", "0.75", "1.0", "1"],
        ["the", "le", "1", "0.25", "1.0", "3"],
        ["cat", "chat", "1", "1.0", "1.0", "3"],
        ["house", "maison", "1", "1.0", "1.0", "1"],
        ["potato", "pomme de terre", "1", "1.0", "1.0", "2"],
        ["the cat", "le chat", "1", "1.0", "1.0", "3"],
        ["The house", "La maison", "1", "1.0", "1.0", "1"],
    ]
    assert rows[1][6] == "The house. ||| La maison."


def test_marks_that_belong_to_a_word_stay_and_tags_go(write):
    words = ["C#", ".NET", "50%", "U.S.", "end"]
    line = '<a id="1">C#</a> .NET (50%) U.S., end.'
    files = write("pairs", f"{line} ||| {line}"), write("links", "0-0 1-1 2-2 3-3 4-4")
    rows = cli("lexicon --markup --max-words 1", *files).lines[1:]
    assert {row.split("\t")[0] for row in rows} == set(words)


def test_filters(write):
    def targets(flags):
        rows = cli("lexicon", write("pairs", PAIRS), write("links", LINKS), flags).lines
        return [row.split("\t")[1] for row in rows[1:]]

    assert targets("--min-count 2") == ["la"]
    assert targets("--max-words 1 --min-probability 0.5") == ["la", "chat", "maison"]


def test_it_opens_safely_in_a_spreadsheet_and_works_as_a_glossary(write, tmp_path, caplog):
    pairs = write("pairs", '=SUM(A1) a"b ||| +1 c,d\n' + PAIRS)
    for name, delimiter in (("words.csv", ","), ("words.tsv", "\t")):
        out = tmp_path / name
        cli("lexicon", pairs, write("links", "0-0 1-1\n" + LINKS), "--out", out)
        with out.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert "'+1" in cells and not any(cell[0] in "=+-@" for cell in cells)
        terms = dict(read_glossary(TextFile(str(out)), ("en", "fr")).terms)
        assert (terms["the"], terms['a"b'], terms["=SUM(A1"]) == ("la", "c,d", "+1")
    assert (tmp_path / "words.csv").read_bytes().startswith(b"\xef\xbb\xbf") and not caplog.text


def test_a_model_gives_the_links_in_python_and_on_the_command_line():
    with ENGLISH.open() as sources, FRENCH.open() as targets:
        aligned = fairseq_align.load(MODEL).align_all(zip(sources, targets, strict=True))
        entries = fairseq_align.lexicon(aligned)
    assert next(entry.target for entry in entries if entry.source == "cat") == "chat"
    assert len(cli("lexicon", ENGLISH, FRENCH, MODEL).lines) == len(entries) + 1


def test_an_attached_article_does_not_hide_its_noun():
    links = frozenset({Link(0, 0), Link(1, 0)})
    found = PairLinks(links, attachments=frozenset({Link(0, 0)}))
    entries = fairseq_align.lexicon(
        [alignment_of(*map(split_words, ["the roof", "střecha"]), found)]
    )
    assert [entry[:2] for entry in entries] == [("roof", "střecha")]


def test_the_output_grows_in_proportion_to_a_long_pair(write):
    def table(size):
        words = " ".join(f"word{n}" for n in range(size))
        links = " ".join(f"{n}-{n}" for n in range(size))
        return cli("lexicon", write("pairs", f"{words} ||| {words}"), write("links", links)).lines

    small, large = table(200), table(800)
    assert sum(map(len, large)) < 5 * sum(map(len, small))
    for source, *_, example in (row.split("\t") for row in large[1:]):
        assert all(source in side for side in example.split(" ||| "))


def test_nothing_is_learned_from_a_fuzzy_entry(write):
    catalogue = write(
        "fr.po",
        'msgid ""\nmsgstr "Language: fr\\n"\n\n#, fuzzy\nmsgid "the cat"\nmsgstr "le chat"\n\n'
        'msgid "a house"\nmsgstr "une maison"\n',
    )
    printed = cli("lexicon", catalogue, HMM_MODEL).out
    assert "house\tmaison" in printed and "chat" not in printed


# Each word is linked to the one in the same place.
MESSAGES = [
    ("open the folder", "ouvrir le dossier"),
    ("close the folder.", "fermer le dossier."),
    ("copy %s to the folder", "copier %s vers le dossier"),
    ("the folder is empty", "le répertoire est vide"),
    ("move %s to the folder", "déplacer %s vers le répertoire"),
    ("hide the folders", "cacher les dossiers"),
    ("show the folders", "montrer les dossiers"),
    ("the printer is there", "cette imprimante est là"),
    ("choose a printer", "choisir une imprimante"),
    ("the URL is there", "le URL est là"),
    ("copy the URL", "copier le URL"),
    ("use --force", "utiliser --forcer"),
    ("try --force", "essayer --forcer"),
    ("invalid {name}", "mauvais {nom}"),
    ("invalid {name}", "mauvais {nom}"),
]


@pytest.fixture
def messages(write):
    links = (" ".join(f"{n}-{n}" for n in range(len(s.split()))) for s, _ in MESSAGES)
    pairs = "".join(f"{source} ||| {target}\n" for source, target in MESSAGES)
    return write("pairs", pairs), write("links", "\n".join(links))


def test_a_term_list_has_only_terms_and_shows_inconsistent_ones(messages):
    rows = [row.split("\t")[:6] for row in cli("lexicon --term-list", *messages).lines]
    assert rows[0] == ["source", "target", "count", "share", "alternatives", "line"]
    assert sorted(rows[1:]) == [
        ["folder", "dossier", "5", "0.7143", "répertoire (2, line 4)", "1"],
        ["printer", "imprimante", "2", "1.0", "", "8"],
    ]


@pytest.mark.parametrize("name", ["terms.csv", "terms.tsv", "terms.tbx"])
def test_a_term_list_works_as_a_glossary(messages, tmp_path, name):
    out = tmp_path / name
    assert cli("lexicon --term-list --languages en fr", *messages, "--out", out).status == 0
    terms = dict(read_glossary(TextFile(str(out)), ("en", "fr")).terms)
    assert terms == {"folder": "dossier", "printer": "imprimante"}


def test_function_words_go_in_a_language_that_has_no_list(write):
    lines = [f"{verb} zuq {noun}" for verb in ("brax", "klon") for noun in ("wumpa", "frint")]
    pairs = "".join(f"{line} ||| {line[::-1]}\n" for line in lines)
    files = write("pairs", pairs), write("links", "0-2 1-1 2-0\n" * 4)
    rows = cli("lexicon --term-list --max-words 1", *files).lines[1:]
    assert {row.split("\t")[0] for row in rows} == {"wumpa", "frint"}


@pytest.fixture
def nouns(write):
    """List the terms of commands, given each noun, its translation and how often it has it."""

    def listed(*uses, article="1-1", flags=""):
        lines = [(source, target) for source, target, count in uses for _ in range(count)]
        verbs = cycle([("open", "öffne"), ("use", "nutze"), ("get", "hole"), ("try", "teste")])
        pairs, links = "", ""
        for (source, target), (ours, theirs) in zip(lines, verbs, strict=False):
            pairs += f"{ours} the {source} ||| {theirs} die {target}\n"
            tied = (f"{n}-2" for n in range(2, 2 + len(source.split())))
            links += f"0-0 {article} {' '.join(tied)}\n"
        result = cli(f"lexicon --term-list {flags}", write("pairs", pairs), write("links", links))
        rows = (row.split("\t") for row in result.lines[1:])
        return {row[0]: (row[1], int(row[2]), row[4]) for row in rows}

    return listed


def test_a_derived_word_is_a_term_of_its_own(nouns):
    assert nouns(("print", "Druck", 4), ("printer", "Drucker", 3)) == {
        "print": ("Druck", 4, ""),
        "printer": ("Drucker", 3, ""),
    }


def test_the_forms_of_a_term_share_their_counts_and_alternatives(nouns):
    assert nouns(
        *[("photo", "Foto", 1), ("photos", "Fotos", 5), ("photos", "Bilder", 3)],
        *[("account", "Konto", 4), ("accounts", "Konten", 3), ("accounts", "Accounts", 3)],
        *[("directory", "Ordner", 3), ("directories", "Verzeichnisse", 2)],
        *[("window", "Fenster", 3), ("Windows", "Windows", 2)],
    ) == {
        "photo": ("Foto", 6, "Bilder (3, line 7)"),
        "account": ("Konto", 7, "Accounts (3, line 17)"),
        "directory": ("Ordner", 3, "Verzeichnisse (2, line 23)"),
        "window": ("Fenster", 3, ""),
    }


@pytest.mark.parametrize("flags", ["", "--max-words 1"])
@pytest.mark.parametrize("article", ["1-1", "1-2", ""], ids=["apart", "with the noun", "unlinked"])
def test_each_use_counts_once_however_its_article_is_linked(nouns, article, flags):
    found = nouns(("password", "密码", 4), ("password", "口令", 3), article=article, flags=flags)
    assert found == {"password": ("密码", 4, "口令 (3, line 5)")}


def test_a_stop_word_that_is_a_noun_stays_in_its_compound(nouns):
    found = nouns(("folder", "Ordner", 3), ("home folder", "Heimordner", 2), ("home", "Heim", 2))
    assert found["folder"] == ("Ordner", 3, "")


def test_a_loanword_with_an_ending_of_its_own_is_no_copy(nouns):
    assert nouns(
        *[("partition", "Partition", 5), ("partitions", "Partitionen", 2)],
        *[("torrent", "Torrent", 5), ("torrents", "Torrents", 2)],
        *[("server", "Server", 5), ("server", "Servers", 2)],
    ) == {"partitions": ("Partitionen", 7, "")}


def test_a_translation_inside_another_is_an_alternative(nouns):
    found = nouns(("invoice", "Rechnung", 5), ("invoice", "Berechnung", 3))
    assert found == {"invoice": ("Rechnung", 5, "Berechnung (3, line 6)")}


@pytest.mark.parametrize(
    ("language", "first", "second", "expected"),
    [
        ("de", "schlüssel", "schlüsselwort", False),
        ("de", "kontakt", "kontext", False),
        ("de", "passwort", "passwörter", True),
        ("de", "cache-datei", "cache dateien", True),
        ("fr", "clé", "mot clé", False),
        ("en", "print", "printer", False),
        ("en", "copy", "copied", True),
        ("en", "saves", "saving", True),
        ("ru", "файлов", "файлами", True),
        ("tr", "dosya", "dosyaları", True),
        ("ar", "ملف", "الملف", True),
        ("ko", "파일", "파일에서", True),
        ("ja", "再生", "再生する", True),
        ("ja", "ユーザ", "ユーザー", True),
        ("zh", "文件", "文件夹", False),
        ("zh", "数据库", "数据库表", False),
    ],
)
def test_only_inflected_forms_count_as_one_word(language, first, second, expected):
    assert are_forms(first.split(), second.split(), language) == expected


def test_a_term_list_in_python():
    aligned = fairseq_align.load(HMM_MODEL).align_all(fairseq_align.read_pairs(ENGLISH, FRENCH))
    terms = fairseq_align.term_list(aligned)
    found = {term.source: term.target for term in terms}
    assert isinstance(terms[0], fairseq_align.Term)
    assert found["cat"] == "chat" and not {"the", "a"} & found.keys()


@pytest.mark.parametrize("sides", [(ENGLISH, FRENCH), (FRENCH, ENGLISH)])
def test_tbx_labels_each_side_with_its_own_language(write, tmp_path, sides):
    files = [
        write(name, side.read_text()) for name, side in zip(("a.old", "b.new"), sides, strict=True)
    ]
    assert cli("lexicon", *files, HMM_MODEL, "--out", out := tmp_path / "words.tbx").status == 0
    assert dict(read_glossary(TextFile(str(out)), ("en", "fr")).terms)["cat"] == "chat"


def test_tbx_from_a_pipe_loses_no_line():
    text = "".join(f"{a} ||| {b}\n" for a, b in zip(lines(FRENCH), lines(ENGLISH), strict=True))
    piped = spawn("fairseq-align", "lexicon --format tbx -", HMM_MODEL, stdin=text).out
    assert '"fr"><tig><term>chat<' in piped
    assert piped == cli("lexicon --format tbx", FRENCH, ENGLISH, HMM_MODEL).out


def test_an_output_that_is_named_as_another_format_is_refused(messages, tmp_path):
    assert cli("lexicon", *messages, "--out", tmp_path / "x.jsonl").refused(
        "x.jsonl", ".tsv", status=2
    )
    assert cli("lexicon --format tbx", *messages).refused("--languages", status=2)


@pytest.mark.parametrize("is_csv", [False, True])
@pytest.mark.parametrize(
    ("cell", "read"),
    [(cell, cell) for cell in ("", "a b", 'a "b"', "a\tb", "a,b", "a\nb", "a\rb", "a-b", "'a")]
    + [("=a", "'=a"), (" +a", "' +a"), ("'@a", "''@a"), ("-1", "'-1"), (-1, "-1")],
)
def test_one_special_cell_in_a_column_is_escaped(tmp_path, cell, read, is_csv):
    write_table([("a", "b"), ("c", cell)], str(tmp_path / "table"), is_csv)
    with (tmp_path / "table").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter="," if is_csv else "\t"))
    assert rows == [["a", "b"], ["c", read]]
