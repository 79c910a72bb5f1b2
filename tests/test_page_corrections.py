"""Correcting links on ``view``'s page, and training on the result."""

import json

import pytest
from selenium.webdriver import Keys
from support.browser import until
from support.commands import cli
from support.paths import lines

pytestmark = pytest.mark.slow

FIRST = "[data-line='1']"


@pytest.fixture
def editor(page, shown):
    return page.open(*shown[:3], at="view=correct-0")


def cell(i, j):
    return f"{FIRST} tbody tr:nth-child({i + 1}) td:nth-of-type({j + 1})"


def word(side, n):
    return f"{FIRST} .word[data-{side}='{n}']"


def open_file(page, path):
    page.script("document.getElementById('status').textContent = ''")
    page("#file")[0].send_keys(str(path))
    return until(lambda: page.texts("#status")[0])


def test_the_mouse_corrects_in_the_matrix_and_in_the_lines(editor):
    editor.click(cell(1, 1))
    editor.click(word("i", 1))
    editor.click(word("j", 2))
    assert editor.links(1) == "0-0 1-2 2-1"
    editor.click("#possible")
    editor.click(word("j", 1))
    editor.click(word("i", 0))
    editor.click(cell(0, 0))
    assert editor.links(1) == "0p0 0p1 1-2 2-1"
    assert editor.texts(f"{FIRST} td[title]") == ["◐", "◐", "●", "●"]


def test_reading_changes_no_link(page, shown):
    page.open(*shown[:3])
    for selector in (cell(1, 1), word("i", 1), word("j", 2)):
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
    for selector in (cell(1, 1), ".reset", "[data-line='3'] .done", "[data-line='3'] .done"):
        editor.click(selector)
    editor.open(*shown[:2], shown[3], at="view=correct-0")
    assert (editor.links(1), editor.links(3)) == ("0-0 1-2 2-1", "0-0")


def test_opening_asks_before_it_replaces_newer_work(editor, write):
    editor.click(cell(1, 1))
    editor.script("window.confirm = () => false")
    assert "was not opened" in open_file(editor, write("old.gold", "0-1\n\n\n\n\n"))
    assert editor.links(1) == "0-0 2-1"


def test_a_finger_corrects_on_a_phone(page, shown):
    page.resize(390, touch=True)
    page.open(*shown[:3], at="view=correct-0")
    assert page.box(page(cell(0, 0))[0])["width"] >= 24
    for selector, links in (
        (cell(1, 1), "0-0 2-1"),
        (word("i", 1), None),
        (word("j", 2), "0-0 1-2 2-1"),
    ):
        page.tap(selector)
        until(lambda links=links: page.links(1) == links if links else page(".pinned"))


def test_undo_and_redo_cover_links_and_done(editor):
    def state():
        return editor.links(1), editor.texts("#progress")[0]

    states = [state()]
    for selector in (cell(1, 1), cell(1, 2), ".done"):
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
    editor.click(cell(0, 0))
    assert not editor("#redo")[0].is_enabled()


def test_work_survives_a_reload_and_new_links_but_keeps_to_its_text(editor, shown, write):
    editor.click(cell(1, 1))
    editor.click(".done")
    editor.browser.refresh()
    assert editor.links(1) == "0-0 2-1" and editor.texts("#progress") == ["1 of 5 done"]
    editor.open(*shown[:2], shown[3], at="view=correct-0&show=done")
    assert editor.lines == [1] and editor.links(1) == "0-0 2-1"
    other = write("other", shown[0].read_text().replace("blue", "red"))
    assert editor.open(other, *shown[1:3], at="view=correct-0").links(1) == "0-0 1-1 2-1"


def test_a_browser_without_storage_says_so(editor):
    editor.script("Storage.prototype.setItem = () => { throw new Error() }")
    editor.click(cell(1, 1))
    assert "will not keep" in editor.texts("#status")[0] and editor.links(1) == "0-0 2-1"
    editor.script("onbeforeunload = null")


def test_saved_gold_is_scored_trained_on_and_opened_again(editor, shown, tmp_path):
    text, links = shown[:2], shown[2]
    for selector in (cell(1, 1), cell(1, 2), "#possible", cell(0, 1), ".done"):
        editor.click(selector)
    editor.click("[data-line='3'] td")  # a change to a pair that is not done
    gold = editor.save("#save", "corrected.gold")
    everything = editor.save("#save-all", "corrected.links")
    assert lines(gold) == ["0-0 0p1 1-2 2-1", "", "", "", ""]
    assert lines(everything) == [lines(gold)[0], "0-0", "0p0 1-1 2-2", "0-1 1-0", ""]

    record = json.loads(cli("score --json --reviewed-only", links, gold).out)
    assert (record["sentences"], record["sure_found"]) == (1, 2)
    flags = "--no-networks --train-gold", *text, gold, "--out", tmp_path / "model"
    assert cli("train", *text, *flags).status == 0
    assert lines(tmp_path / "model.links")[0] == lines(gold)[0]

    editor.script("localStorage.clear()")
    editor.browser.refresh()
    assert all("1 pair" in open_file(editor, file) for file in (gold, everything))
    assert [editor.links(line) for line in (1, 3)] == [lines(everything)[n] for n in (0, 2)]
    assert editor.each(".done", "node.checked") == [True, False, False, False, False]


def test_a_page_of_one_pair_saves_it_on_its_own_line(page, shown):
    page.open(*shown[:3], "--line 3", at="view=correct-0").click(".done")
    assert lines(page.save("#save", "corrected.gold")) == ["", "", "0-0 1-1 2-2", "", ""]
    assert page.open(*shown[:3], at="show=done").lines == [3]


def test_opening_takes_a_file_as_people_save_it_and_refuses_others_whole(editor, write):
    for content, phrase in (
        ("0-1\n0-0\n", "has 2 lines, but the text has 5"),
        ("0-1\n\n0-3\n\n\n", "line 3: link 0-3 is outside"),
        ("0-1\n<b>x\n\n\n\n", "line 2: “<b>x” is not a link"),
    ):
        assert phrase in open_file(editor, write("bad.gold", content))
        assert editor.links(1) == "0-0 1-1 2-1"
    open_file(editor, write("windows.txt", "\ufeff0-1\t 2?2 \r\n\r\n\r\n\r\n\r\n\r\n"))
    assert editor.links(1) == "0-1 2p2" and editor.texts("#progress") == ["0 of 5 done"]
    editor.click("#undo")
    assert editor.links(1) == "0-0 1-1 2-1"
