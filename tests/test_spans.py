"""Character spans, in Python and in ``project``, and the recipes that use them."""

import json
import runpy
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.commands import cli
from support.paths import HMM_MODEL, ROOT

import fairseq_align
from fairseq_align import UsageError, project_labels, project_spans
from fairseq_align.links.link import Link, PairLinks
from fairseq_align.text.results import alignment_of
from fairseq_align.text.splitting import Splitting


@pytest.fixture(scope="module")
def model():
    return fairseq_align.load(HMM_MODEL)


def aligned(source, target, links, tokenize=None):
    """`links` is like "0-0 1-2:0.3", where a link under 0.5 is one that was nearly made."""
    rated = {}
    for item in links.split():
        link, _, confidence = item.partition(":")
        rated[Link(*map(int, link.split("-")))] = float(confidence or 1)
    pair = Splitting(tokenize).for_text([(source, target)]).split_pair((source, target))
    return alignment_of(*pair, PairLinks(confidences=rated).above(0.5))


def bracketed(text):
    return text.replace("[", "").replace("]", ""), text.index("["), text.index("]") - 1


@pytest.mark.parametrize(
    ("source", "expected", "links"),
    [
        ("in [Paris], now", "à «[Paris]», vite", "0-0 1-1 2-2"),
        ("he left [Paris.]", "il quitte [Paris.]", "0-0 1-1 2-2"),
        ('a ["big"], one', "un [„gros“], là", "0-0 1-1 2-2"),
        ("up [ten percent].", "plus [10%].", "0-0 1-1 2-1"),
        ("[storm Beryl] came", "[Sturm „Beryl“] kam", "0-0 1-1 2-2"),
        ("see [Germany] now", "voir l'[Allemagne] vite", "0-0 1-1 2-2"),
        ("[costs] rise", "die [Kosten] steigen", "0-0:0.8 0-1 1-2"),
        ("[the costs] rise", "[die Kosten] steigen", "0-0:0.8 1-1 2-2"),
        ("[pupils] came", "Los [alumnos] vinieron", "0-0:0.99 0-1 1-2"),
        ("[pupils] came", "[छात्रों] ने आए", "0-0 0-1:0.9 1-2"),
        ("in [Neuseeland]", "in [New Zealand]", "0-0 1-1:0.9 1-2"),
        ("to [Europe]", "đến [châu Âu]", "0-0 1-1:0.8 1-2"),
        ("up [ten percent]", "plus [10\xa0%].", "0-0 1-1 2-1"),
        ("[today] it rains", "[今日]は雨", "0-0 0-1:0.7 2-2"),
        ("the [24]-yard line", "die [24]-Yard Linie", "0-0 1-1 2-2"),
        ("a [six]-time winner", "[六]次冠军", "1-0 2-1"),
        ("in [2008] then", "ในปี[2008]นั้นเอง", "1-0"),
        ("[北京]市很大很漂亮", "[Beijing] is big", "0-0 1-0"),
        ("[北京]市很大很漂亮", "[北京]市はとても大きい", "0-0 1-0"),
        ("ok [👍]", "gut [👍🏽]", "0-0 1-1"),
        ("saw [DuMont] there", "看见[杜蒙]在那里", "0-0 1-1:0.35 1-2:0.8 2-3"),
        ("a [cat] here", "un [chat] ici", "0-0 1-1:0.2 2-2"),
        ("👍🏽 the\n[cat] <b>", "<i> 👩‍👩‍👧 le\r\n[chat]", "1-2 2-3"),
        ("a [cafe] b", "x [cafe\u0301] y", "0-0 1-1 2-2"),
        ("to [Paris] now", "à\xa0[Paris] vite", "0-0 1-0 2-1"),
        ("in [Paris] 🎉", "à [Paris]🎉", "0-0 1-1"),
        ("a[ cat ]b", "un [chat] c", "0-0 1-1 2-2"),
    ],
)
def test_the_edges_of_a_span(source, expected, links):
    (source, start, end), (target, *place) = bracketed(source), bracketed(expected)
    (span,) = project_spans(aligned(source, target, links), [(start, end, "X")]).spans
    assert span[:3] == (*place, "X"), target[span.start : span.end]


def test_spans_may_overlap_and_those_without_a_place_are_listed():
    pair = aligned("the blue house, sadly", "la maison bleue", "0-0 1-2 2-1")
    lost = [(16, 21, "unlinked"), (3, 4, "space"), (5, 5, "empty")]
    result = project_spans(pair, [(4, 14, "A"), *lost, (4, 8, "B"), (4, 8, "C"), (0, 14, None)])
    assert [(result.text[start:end], label) for start, end, label, _ in result.spans] == [
        ("maison bleue", "A"),
        ("bleue", "B"),
        ("bleue", "C"),
        ("la maison bleue", None),
    ]
    assert result.unplaced == lost
    assert project_spans(aligned("a\xa0b", "c", "0-0", False), [(1, 2, "space")]).unplaced


def test_the_confidence_falls_with_weak_links_and_with_a_rival_place():
    def confidence(links):
        return project_spans(aligned("a b c", "v w x y z", links), [(2, 3, "")]).spans[0].confidence

    assert confidence("0-0 1-1 2-2") > 0.9
    assert confidence("0-0 1-1:0.15 2-2") < 0.6
    assert 0.2 < confidence("0-0 1-1 2-2 2-3 1-4") < 0.8


@pytest.mark.parametrize("span", [(0, 6, "X"), (2, 1, "X"), (-1, 1, "X"), (0, 1), (0.0, 1, "X")])
def test_a_bad_span_is_refused(span):
    with pytest.raises(UsageError, match="span"):
        project_spans(aligned("a b", "c d", "0-0"), [span])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_span_may_include_the_last_line_break(model, end):
    text = f"the cat{end}"
    result = project_spans(model.align(text, "le chat"), [(0, len(text), ""), (7, len(text), "")])
    assert result.spans[0][:2] == (0, 7) and result.unplaced == [(7, len(text), "")]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A model whose targets are German or Chinese."""
    words = [("I", "Ich", "我"), ("like", "mag", "喜欢"), ("Beijing", "Peking", "北京")]
    pairs = [(word[0], word[n]) for word in words for n in (1, 2)] * 20
    folder = tmp_path_factory.mktemp("mixed") / "model"
    fairseq_align.train(pairs, out=folder, networks=False, tokenize=False)
    return folder


@pytest.mark.parametrize("chinese", ["我喜欢北京。", "喜欢北京"])
def test_one_chinese_row_among_others_is_segmented(mixed, write, chinese):
    targets = ["Ich mag Peking"] * 3 + [chinese]

    def last(source):
        files = write("s", f"{source}\n" * 4), write("t", "\n".join(targets))
        return cli("project", *files, mixed).lines

    row = {"text": "I like Beijing", "spans": [{"start": 7, "end": 14}]}
    (span,) = json.loads(last(json.dumps(row))[-1])["spans"]
    assert chinese[span["start"] : span["end"]] == "北京"
    assert last("I like <b>Beijing</b>")[-1] == chinese.replace("北京", "<b>北京</b>")
    assert {"北京\tB-X", "喜欢\tO"} <= set(last("I O\nlike O\nBeijing B-X\n"))
    model, pairs = fairseq_align.load(mixed), [(row["text"], target) for target in targets]
    assert "北京" in list(model.align_all(pairs, split_punctuation=True))[-1].target_words
    assert list(model.align_all(pairs))[-1].target_words == [chinese]


def test_segmented_text_keeps_its_tokens_line_by_line():
    pairs = [("a", "我 喜欢 蓝色 的 房子 。"), ("b", "喜欢北京")]
    assert Splitting(by_line=True).for_text(pairs).split("喜欢北京", 1).words == ["喜欢北京"]


def test_a_link_to_a_whole_clause_places_nothing(project):
    row = json.dumps({"text": "a b", "spans": [{"start": 2, "end": 3}]})
    files = "x y\n" * 3 + "我喜欢北京。", "0-0 1-1\n" * 3 + "0-0 1-0"
    result = project("\n".join([row] * 4), *files)
    assert [len(json.loads(line)["unplaced"]) for line in result.lines] == [0, 0, 0, 1]
    assert "--tokenize" in result.err
    assert project("a O\nb B-X\n\n" * 4, *files).out.count("B-X") == 3


texts = st.text("ab A.,“()\xa0\n\u0301猫六-👍", max_size=14)


@given(texts, texts, st.sampled_from([None, True]), st.data())
def test_every_span_is_placed_in_the_text_or_listed(source, target, tokenize, data):
    empty = aligned(source, target, "", tokenize)
    rows, columns = range(len(empty.source_words)), range(len(empty.target_words))
    cells = [f"{i}-{j}:{c}" for i in rows for j in columns for c in (0.2, 1)]
    links = data.draw(st.lists(st.sampled_from(cells))) if cells else []
    offsets = st.lists(st.integers(0, len(source)), min_size=2, max_size=2).map(sorted)
    spans = [(*span, n) for n, span in enumerate(data.draw(st.lists(offsets, max_size=3)))]
    result = project_spans(aligned(source, target, " ".join(links), tokenize), spans)
    assert sorted(span[2] for span in result.spans + result.unplaced) == list(range(len(spans)))
    for start, end, _, confidence in result.spans:
        assert 0 <= start < end <= len(target) and 0 <= confidence <= 1


def test_tags_labels_and_spans_go_to_the_same_words(project):
    target, links = "x la grande maison y", "0-0 1-1 1-3 2-4"
    pair = aligned("a house b", target, links)
    assert project("a <b>house</b> b", target, links).lines == ["x <b>la grande maison</b> y"]
    assert project_labels(pair, ["O", "B", "O"]).labels == ["O", "B", "I", "I", "O"]
    assert project_spans(pair, [(2, 7, "")]).spans[0][:2] == (2, 18)


CAT = {"start": 6, "end": 9, "label": "ANIMAL", "text": "cat", "token_start": 2, "id": 7}
LOST = {"start": 0, "end": 1, "label": "EMOJI"}
ROW = json.dumps({"id": "a", "text": "👍 the\ncat\n", "spans": [CAT, LOST], "meta": "\ud800"})


@pytest.mark.parametrize("target", ["<b> le chat.", json.dumps({"text": "<b>\nle chat."})])
def test_a_row_keeps_its_other_keys_and_its_line(project, target):
    source = f'{ROW}\n\n{{"text": "none"}}\n{ROW}'
    result = project(source, f"{target}\n\n{target}\n", "1-1 2-2\n\n\n")
    first, blank, plain, untranslated = result.lines
    first = json.loads(first)
    assert first["spans"][0].pop("confidence") > 0.9
    assert first.pop("text")[7:11] == "chat"
    assert first == {
        "id": "a",
        "spans": [{"start": 7, "end": 11, "label": "ANIMAL", "text": "chat", "id": 7}],
        "meta": "\ud800",
        "unplaced": [LOST],
    }
    assert blank == "" and json.loads(plain)["spans"] == []
    assert json.loads(untranslated)["unplaced"] == [CAT, LOST]
    assert "src, line 1: '👍' found no place" in result.err


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"text": "a",', "one whole JSON object"),
        ('{"spans": []}', 'needs a "text"'),
        ('{"text": "a", "spans": [[0, 1, "X"]]}', "list of objects"),
        ('{"text": "a", "label": [[0, 1, "X"]]}', 'has "label" but no "spans"'),
        ('{"text": "a", "spans": [{"start": "0", "end": 1}]}', "whole numbers"),
        ('{"text": "a", "spans": [{"start": 0, "end": 2}]}', "from 0 to 2"),
        ('{"text": "👍 ab c", "spans": [{"start": 3, "end": 5, "text": "ab"}]}', "UTF-16"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(project, row, cause):
    assert project(f'{{"text": "a"}}\n{row}', "x\ny", "0-0\n0-0").refused("src, line 2", cause)


def test_keys_about_the_source_are_renamed(project):
    place = {"start": 2, "end": 3}
    of_source = {
        "tokens": ["a", "b"],
        "relations": [{"head_span": place}],
        "answers": {"text": ["b"], "answer_start": [2]},
        "label": [[2, 3, "X"]],
    }
    others = {"id": 1, "meta": {"start": 1990, "page": 2}, "votes": [1, 2], "source_label": "x"}
    row = {"text": "a b", "spans": [place | {"parts": [place]}], **of_source, **others}
    found = json.loads(project(json.dumps(row), "y x", "0-1 1-0").out)
    assert found.pop("spans")[0].keys() == {"start", "end", "source_parts", "confidence"}
    assert found.pop("source_source_label") == of_source.pop("label")
    renamed = {f"source_{key}": value for key, value in of_source.items()}
    assert found == {"text": "y x", "unplaced": [], **renamed, **others}


def test_ids_that_disagree_are_refused(project):
    def rows(*ids):
        return "\n".join(json.dumps({"id": name, "text": "a"}) for name in ids)

    assert project(rows(1, 2), rows(2, 1), "0-0\n0-0").refused("tgt, line 1", "id is 2")
    assert project(rows(1, 2), rows("1", None), "0-0\n0-0").status == 0


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("x", ROW),
        ('{"text": "x"}', ROW),
        ("x", '{"text": "a"}'),
        ("x B-X", '{"text": "a"}'),
        ("x", "<b>a</b>"),
    ],
)
def test_swapped_files_are_refused(project, source, target):
    assert project(source, target, "0-0").refused("tgt", "first", status=2)


def test_the_command_gives_the_result_of_python(model, write):
    source, target = "the cat sees a blue house.", "le chat voit une maison bleue."
    row = {"text": source, "spans": [{"start": 15, "end": 25, "label": "X"}]}
    rows = write("a.jsonl", json.dumps(row))
    (line,) = cli("project", rows, write("t", target), HMM_MODEL).lines
    (span,) = project_spans(model.align(source, target), [(15, 25, "X")]).spans
    assert json.loads(line)["spans"] == [span._asdict()] and span[:2] == (17, 29)
    assert cli("project", rows, HMM_MODEL).refused("TGT", status=2)
    assert cli("project", rows, write("t", "a\nb"), HMM_MODEL).refused("has 1 lines", "has 2")


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("<b>a</b>", "a.fr", ["a.jsonl", "a.conll", "a.tmx", "a.CSV.gz"]),
        ("a B-X", "a.conll", ["a.jsonl", "a.conllu"]),
        ('{"text": "a"}', "a.jsonl.gz", ["a.conll", "a.xlsx"]),
    ],
)
def test_an_output_that_is_named_as_another_format_is_refused(
    project, tmp_path, source, right, wrong
):
    for name in wrong:
        assert project(source, "x", "0-0", "--out", tmp_path / name).refused(name, status=2)
        assert not (tmp_path / name).exists()
    assert project(source, "x", "0-0", "--out", tmp_path / right).status == 0


def test_a_bilingual_file_is_written_back_only_in_its_own_format(write, tmp_path):
    catalogue = write("a.po", 'msgid "the <b>cat</b>"\nmsgstr "le chat"\n')
    for name, status in (("b.xlf", 2), ("b.xml", 2), ("b.po", 0)):
        assert cli("project", catalogue, HMM_MODEL, "--out", tmp_path / name).status == status


def test_labels_may_count_the_tokens_or_the_spaced_words():
    pair = aligned("see Paris, now", "voir Paris, vite", "0-0 1-1 2-2 3-3", tokenize=True)
    for labels in (["O", "B-X", "O", "O"], ["O", "B-X", "O"]):
        assert project_labels(pair, labels).labels[:2] == ["O", "B-X"]
    assert project_labels(pair, ["O", "B-X", "O", "O"]).labels[2] == "O"
    with pytest.raises(UsageError, match="2 labels for 4 source words"):
        project_labels(pair, ["O", "O"])


def test_integer_labels_come_back_as_integers():
    pair = aligned("a b", "x y z w", "0-3 1-0 1-1")
    assert project_labels(pair, [0, 2], names=["O", "I-X", "B-X"]).labels == [2, 1, 0, 0]
    assert project_labels(pair, [0, 1], names=["O", "I-X"]).labels == [1, 1, 0, 0]
    assert project_labels(pair, [5, 6], per_word=True).labels == [6, 6, -1, 5]
    for labels, names, cause in (
        ([0, 1], None, "need their names"),
        ([0, -1], ["O", "B-X"], "-1 has no name"),
        ([0, 1], ["O", "B-X"], "needs the label 'I-X'"),
    ):
        with pytest.raises(UsageError, match=cause):
            project_labels(pair, labels, names=names)


def run_recipe(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_squad_recipe(write, monkeypatch, capsys):
    def squad(name, context, *answers):
        questions = [
            {"id": str(n), "question": name, "answers": given} for n, given in enumerate(answers)
        ]
        paragraph = {"context": context, "qas": questions}
        return write(name, json.dumps({"data": [{"paragraphs": [paragraph]}]}))

    house, space = {"answer_start": 15, "text": "blue house"}, {"answer_start": 3, "text": " "}
    original = squad("en", "the cat sees a blue house.", [house], [space], [])
    translated = squad("fr", "le chat voit une maison bleue.", [], [], [])
    run_recipe(monkeypatch, "translate_squad.py", HMM_MODEL, original, translated)
    printed = capsys.readouterr()
    found, unanswerable = json.loads(printed.out)["data"][0]["paragraphs"][0]["qas"]
    (answer,) = found["answers"]
    assert (found["question"], answer["answer_start"], answer["text"]) == ("fr", 17, "maison bleue")
    assert unanswerable["answers"] == [] and "question 1" in printed.err


def test_the_squad_recipe_pairs_by_id_and_checks_the_offsets(write, monkeypatch, capsys):
    def paragraph(context, **answers):
        questions = [
            {"id": name, "answers": [{"answer_start": start, "text": text}]}
            for name, (start, text) in answers.items()
        ]
        return {"context": context, "qas": questions}

    def run(*sides):
        texts = (json.dumps({"data": [{"paragraphs": side}]}) for side in sides)
        run_recipe(monkeypatch, "translate_squad.py", HMM_MODEL, *map(write, "ab", texts))
        found = json.loads(capsys.readouterr().out)["data"][0]["paragraphs"]
        return {q["id"]: q["answers"][0]["text"] for each in found for q in each["qas"]}

    first, none = paragraph("the cat sees a house", a=(4, "cat"), b=(15, "house")), (0, "")
    targets = [paragraph("le chat", c=none), paragraph("le chat voit une maison", b=none, a=none)]
    found = run([first, paragraph("the cat", c=(4, "cat"))], targets)
    assert found == {"a": "chat", "b": "maison", "c": "chat"}
    with pytest.raises(SystemExit, match="Question c: 'cat' is not at"):
        run([first, paragraph("the cat", c=(3, "cat"))], targets)
    with pytest.raises(SystemExit, match="Only one of the files"):
        run([first, paragraph("the cat", d=(4, "cat"))], targets)


def test_dill_pickles_the_package_as_its_name():
    dill = pytest.importorskip("dill")
    pickled = dill.dumps(fairseq_align, recurse=True)
    assert len(pickled) < 200 and dill.loads(pickled) is fairseq_align


def test_the_entity_recipe_and_the_cache_of_datasets(tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    from translate_entities import with_translated_entities

    columns = {
        "tokens": [["the", "cat", "sees", "a", "blue", "house"]],
        "ner_tags": [[0, 0, 0, 0, 1, 2]],
        "pos_tags": [[0] * 6],
        "translation": ["le chat voit une maison bleue."],
    }
    labels = datasets.Sequence(datasets.ClassLabel(names=["O", "B-LOC", "I-LOC"]))
    source, out = str(tmp_path / "en"), str(tmp_path / "fr")
    datasets.Dataset.from_dict(columns).cast_column("ner_tags", labels).save_to_disk(source)
    run_recipe(monkeypatch, "translate_entities.py", HMM_MODEL, source, out)
    result = datasets.load_from_disk(out)
    assert result[0]["tokens"][4:] == ["maison", "bleue", "."] and "pos_tags" not in result[0]
    assert result[0]["ner_tags"] == [0, 0, 0, 0, 1, 2, 0] and result.features["ner_tags"] == labels

    datasets.DatasetDict(test=datasets.load_from_disk(source)).save_to_disk(f"{source}s")
    run_recipe(monkeypatch, "translate_entities.py", HMM_MODEL, f"{source}s", f"{out}s")
    assert datasets.load_from_disk(f"{out}s")["test"][0] == result[0]

    dataset, used = datasets.load_from_disk(source), fairseq_align.load(HMM_MODEL)
    first = with_translated_entities(dataset, used)
    monkeypatch.setattr(fairseq_align.Model, "align_all", None)  # only the cache can answer now
    for model in (used, fairseq_align.load(HMM_MODEL)):
        assert with_translated_entities(dataset, model).cache_files == first.cache_files
