"""Correcting links on ``view``'s page, and training on the result."""

import json

import pytest
from selenium.webdriver import Keys
from support.browser import cell, until
from support.commands import cli
from support.paths import ENGLISH, FRENCH, lines

pytestmark = pytest.mark.slow

FIRST = "[data-line='1']"


@pytest.fixture
def editor(page, shown):
    return page.open(*shown[:3], at="view=correct-0")


def word(side, n):
    return f"{FIRST} .word[data-{side}='{n}']"


def test_the_mouse_corrects_in_the_matrix_and_in_the_lines(editor):
    editor.click(cell(1, 1, 1))
    editor.click(word("i", 1))
    editor.click(word("j", 2))
    assert editor.links(1) == "0-0 1-2 2-1"
    editor.click("#possible")
    editor.click(word("j", 1))
    editor.click(word("i", 0))
    editor.click(cell(1, 0, 0))
    assert editor.links(1) == "0p0 0p1 1-2 2-1"
    assert editor.texts(f"{FIRST} td[title]") == ["◐", "◐", "●", "●"]


def test_reading_changes_no_link(page, shown):
    page.open(*shown[:3])
    for selector in (cell(1, 1, 1), word("i", 1), word("j", 2)):
        page.click(selector)
    page.click("#correct")
    assert page.links(1) == "0-0 1-1 2-1"


def test_the_keyboard_alone_corrects_and_goes_on(page, shown):
    page.open(*shown[:3]).press("c", Keys.RIGHT, Keys.ENTER, Keys.DOWN, Keys.ENTER)
    assert page.links(1) == "0-0 2-1"
    page.press(Keys.TAB, Keys.DOWN, Keys.END, " ", Keys.UP, Keys.LEFT)
    page.press(Keys.ENTER, holding=[Keys.SHIFT])
    assert page.links(1) == "0-0 0p1 1-2 2-1"
    page.press("d")
    assert page.each(".done", "node.checked")[:2] == [True, False]
    assert page.focused == page("[data-line='2'] .word")[0]


def test_done_never_marks_a_pair_that_the_user_has_left(page, write):
    text = write("text", "a b\n" * 40)
    page.open(text, text, write("links", "0-0\n" * 40), at="view=correct-0")
    page.press("/", "20", Keys.ENTER, "d")
    assert page.lines[0] == 21
    page.press("z", holding=[Keys.CONTROL])
    page.press("d")
    page.script("scrollTo(0, 99999)")
    page.press("d")  # which only brings line 21 back into view
    page.choose("show", "done")
    assert page.lines == [20]


def test_a_pair_goes_back_to_the_systems_links(editor, shown):
    for selector in (cell(1, 1, 1), ".reset", "[data-line='3'] .done", "[data-line='3'] .done"):
        editor.click(selector)
    editor.open(*shown[:2], shown[3], at="view=correct-0")
    assert (editor.links(1), editor.links(3)) == ("0-0 1-2 2-1", "0-0")


def test_holding_d_marks_one_pair(editor):
    editor.press("/", Keys.ENTER)
    for repeat in (False, True, True):
        event = {"type": "keyDown", "key": "d", "code": "KeyD", "autoRepeat": repeat}
        editor.browser.execute_cdp_cmd("Input.dispatchKeyEvent", event)
    assert editor.done == [1]


def test_the_filters_tell_changed_pairs_from_done_ones(editor):
    for selector in (cell(1, 1, 1), ".done", cell(3, 0, 1), "[data-line='4'] .done"):
        editor.click(selector)
    expected = {"changed": [1, 3], "changed, not done": [3], "done": [1, 4], "not done": [2, 3, 5]}
    for label, pairs in expected.items():
        editor.choose("show", label)
        assert editor.lines == pairs


def test_corrected_pairs_show_their_corrections_and_a_mark_when_reading(editor):
    for selector in (cell(1, 1, 1), ".done", cell(3, 0, 1), "#correct"):
        editor.click(selector)
    assert (editor.links(1), editor.links(3)) == ("0-0 2-1", "0-0 0-1 1-1 2-2")
    assert editor.texts(".state") == ["done", "", "changed, not done", "", ""]
    assert editor.texts(f"{FIRST} h3")[0].startswith("Your links")


def test_opening_asks_before_it_replaces_other_work(editor):
    for selector in (cell(1, 1, 1), cell(3, 0, 1)):
        editor.click(selector)
    saved = editor.save()
    for selector in (cell(1, 1, 2), "[data-line='3'] .reset"):
        editor.click(selector)
    for answer, expected in (
        ("", ("0-0 1-2 2-1", "0-0 1-1 2-2")),
        ("keep", ("0-0 1-2 2-1", "0-0 0-1 1-1 2-2")),
        ("replace", ("0-0 2-1", "0-0 0-1 1-1 2-2")),
    ):
        editor.open_file(saved, answer)
        assert (editor.links(1), editor.links(3)) == expected


def test_another_systems_links_become_corrections_only_on_request(editor, shown):
    assert "was not opened" in editor.open_file(shown[3], "")
    assert editor.texts("#progress") == ["0 of 5 done"]
    editor.open_file(shown[3], "changed")
    assert editor.texts("#progress") == ["0 of 5 done, 3 changed but not done"]
    editor.click("#undo")
    assert editor.texts("#progress") == ["0 of 5 done"]


def test_a_finger_corrects_on_a_phone(page, shown):
    page.resize(390, touch=True)
    page.open(*shown[:3], at="view=correct-0")
    assert page.box(page(cell(1, 0, 0))[0])["width"] >= 24
    for selector, links in (
        (cell(1, 1, 1), "0-0 2-1"),
        (word("i", 1), None),
        (word("j", 2), "0-0 1-2 2-1"),
    ):
        page.tap(selector)
        until(lambda links=links: page.links(1) == links if links else page(".pinned"))


def test_undo_and_redo_cover_links_and_done(editor):
    def state():
        return editor.links(1), editor.texts("#progress")[0]

    states = [state()]
    for selector in (cell(1, 1, 1), cell(1, 1, 2), ".done"):
        editor.click(selector)
        states.append(state())
    assert len(set(states)) == 4
    for expected in reversed(states[:-1]):
        editor.press("z", holding=[Keys.CONTROL])
        assert state() == expected
    assert not editor("#undo")[0].is_enabled()
    editor.click("#redo")
    editor.press("z", holding=[Keys.CONTROL, Keys.SHIFT])
    assert state() == states[2]
    editor.click(cell(1, 0, 0))
    assert not editor("#redo")[0].is_enabled()


def test_a_browser_without_storage_says_so(editor):
    editor.script("Storage.prototype.setItem = () => { throw new Error() }")
    editor.click(cell(1, 1, 1))
    assert "will not keep" in editor.texts("#status")[0] and editor.links(1) == "0-0 2-1"
    assert not editor.script("return dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def test_possible_links_stay_possible_and_one_edit_changes_one_line(page, write):
    text, links = write("text", "a b\n" * 3), write("links", "0-0 0p1 1p1\n" * 3)
    page.open(text, text, links, at="view=correct-0").click(cell(2, 1, 0))
    exported = page.save("#export-all", "corrected.links")
    assert lines(exported) == ["0-0 0p1 1p1", "0-0 0p1 1-0 1p1", "0-0 0p1 1p1"]


def test_an_export_says_what_it_leaves_out(editor):
    for selector in (".done", cell(3, 0, 1)):
        editor.click(selector)
    assert lines(editor.save("#export-done", "corrected.gold")) == ["0-0 1-1 2-1", "", "", "", ""]
    assert "leaves out 1 pair" in editor.status and "line 3" in editor.status


def test_the_documented_loop_shows_the_corrections_and_what_to_correct_next(page, tmp_path):
    text, model = (ENGLISH, FRENCH), tmp_path / "model"
    assert cli("train", *text, "--no-networks --out", model).status == 0
    page.open(*text, "--model", model, at="view=correct-0&sort=confidence-0")
    first, second, third = page.lines[:3]
    for selector in (cell(first, 0, 2), f"[data-line='{first}'] .done", cell(second, 0, 2)):
        page.click(selector)
    corrected, saved = [page.links(line) for line in (first, second)], page.save()
    assert json.loads(cli("score --json", tmp_path / "model.links", saved).out)["sentences"] == 1

    flags = "--no-networks --train-gold", *text, saved, "--out", tmp_path / "better"
    assert cli("train", *text, *flags).status == 0
    trained = lines(tmp_path / "better.links")
    assert trained[first - 1] == corrected[0] and trained[second - 1] != corrected[1]

    page.set_storage({})
    page.open(*text, saved, "--model", tmp_path / "better")
    assert [page.links(line) for line in (first, second)] == corrected and page.done == [first]
    page.choose("sort", "least confident")
    page.choose("show", "not done")
    assert first not in page.lines and {second, third} <= set(page.lines)


def test_the_later_of_a_files_correction_and_a_stored_one_is_shown(editor, shown):
    editor.click(cell(1, 1, 1))
    editor.click(cell(3, 0, 1))
    stored = editor.script("return {...localStorage}")
    editor.click(cell(1, 1, 2))
    saved = editor.save()
    editor.set_storage(stored)
    editor.open(*shown[:3], saved, at="view=correct-0").click("[data-line='3'] .reset")
    editor.browser.refresh()
    assert (editor.links(1), editor.links(3)) == ("0-0 1-2 2-1", "0-0 1-1 2-2")


def test_corrections_of_pairs_that_the_text_lacks_are_saved_again(editor, shown, write):
    editor.click(".done")
    editor.click("[data-line='3'] .done")
    saved = editor.save().rename(editor.folder / "earlier.jsonl")
    other = write("other", shown[0].read_text().replace("blue", "red"))
    for given in ([], [saved]):
        editor.set_storage({})
        editor.open(other, *shown[1:3], *given, at="view=correct-0")
        if not given:
            assert "lacks 1 pair" in editor.open_file(saved)
            editor.browser.refresh()
        again = editor.save()
        assert cli("convert", again).lines[0] == ""
        assert cli("convert", again, "--text", *shown[:2]).out == cli("convert", saved).out


def test_a_page_of_one_pair_saves_under_its_own_names(page, shown):
    page.open(*shown[:3], "--line 3", at="view=correct-0").click(".done")
    expected = ["", "", "0-0 1-1 2-2", "", ""]
    assert lines(page.save("#export-all", "corrected-line-3.links")) == expected
    assert cli("convert", page.save(name="corrections-line-3.jsonl")).lines == expected
    assert page.open(*shown[:3], at="show=done").lines == [3]


def test_opening_takes_a_file_as_people_save_it_and_refuses_others_whole(editor, write):
    header = '{"format": "fairseq-align corrections", "version": 2, "lines": 5}\n'
    pair = '{"source": ["I", "like", "cats"], "target": ["我喜欢猫"], "sure": [], "done": true}\n'
    for content, phrase in (
        ("0-1\n0-0\n", "has 2 lines, but the text has 5"),
        ("0-1\n\n0-3\n\n\n", "line 3: link 0-3 is outside"),
        ("0-1\n<b>x\n\n\n\n", "line 2: “<b>x” is not a link"),
        (header.replace("2", "3"), "format 2, not 3"),
        (header + pair[:30], "line 2: this is not valid JSON"),
        (header + pair, "split into other words"),
        (header + pair.replace("cats", "dogs"), "none of the pairs"),
        ('{"links": [[0, 0]]}\n', "not a corrections file"),
    ):
        assert phrase in editor.open_file(write("bad.gold", content))
        assert editor.texts("#progress") == ["0 of 5 done"]
    editor.open_file(write("windows.txt", "\ufeff0-1\t 2?2 \r\n\r\n\r\n\r\n\r\n\r\n"), "done")
    assert editor.links(1) == "0-1 2p2" and editor.done == [1]
