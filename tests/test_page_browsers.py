"""What browsers do differently, in Chromium and Firefox: saving, storage, scrolling, direction."""

import json
import random

import pytest
from selenium.webdriver import Keys
from support.browser import Page, cell, start_chromium, start_firefox, until
from support.commands import cli
from support.paths import ROOT, lines

pytestmark = pytest.mark.slow

FORMAT_1, FORMAT_2 = (ROOT / f"tests/fixtures/corrections-{n}" for n in (1, 2))
TEXT = [FORMAT_1 / f"text.{suffix}" for suffix in ("en", "fr", "links")]
# The work in both fixtures, as each pair's links and the pairs that are done.
WORK = ["0-0 1-2 2-1", "0-0 1-1 2p2 2-3", "", "0-0 1-2 2-1"], [1, 3]
CORRECTING = "view=correct-0"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with start_chromium() if request.param == "chromium" else start_firefox(downloads) as browser:
        yield browser, downloads


@pytest.fixture
def page(browser, tmp_path):
    page = Page(browser[0], tmp_path, browser[1])
    yield page
    page.close()


def work(page):
    return [page.links(line) for line in page.lines], page.done


def test_random_edits_survive_a_reload_a_file_and_a_new_page(page, write, tmp_path):
    rng, size = random.Random(1), 6
    text = write("text", "".join(f'"a{n % 5} b\\ 猫\u2028\n' for n in range(size)))  # 6 repeats 1
    given = text, text, write("links", "0-0 1p1\n" * size)
    start = {(0, 0): "-", (1, 1): "p"}
    history, undone, clicks = [[(start, False)] * size], [], []
    for _ in range(100):
        action = rng.choices(["link", "done", "reset", "undo", "redo"], [12, 4, 1, 2, 1])[0]
        n, i, j, mark = rng.randrange(size), rng.randrange(3), rng.randrange(3), rng.choice("-p")
        links, done = history[-1][n]
        if action in ("undo", "redo"):
            clicks.append((f"#{action}", False))
            if action == "undo" and len(history) > 1:
                undone.append(history.pop())
            elif action == "redo" and undone:
                history.append(undone.pop())
            continue
        if action == "link":
            clicks.append((cell(n + 1, i, j), mark == "p"))
            others = {link: kind for link, kind in links.items() if link != (i, j)}
            pair = others if links.get((i, j)) == mark else others | {(i, j): mark}, done
        else:
            pair = (links, not done) if action == "done" else (start, False)
            if pair == (links, done):
                continue
            clicks.append((f"[data-line='{n + 1}'] .{action}", False))
        history.append([*history[-1][:n], pair, *history[-1][n + 1 :]])
        undone.clear()
    expected = (
        [" ".join(f"{i}{m}{j}" for (i, j), m in sorted(links.items())) for links, _ in history[-1]],
        [n for n, (_, done) in enumerate(history[-1], 1) if done],
    )

    page.open(*given, at=CORRECTING).script(
        """for (const [selector, shiftKey] of arguments[0]) {
          const node = document.querySelector(selector);
          const click = new MouseEvent("click", {bubbles: true, shiftKey});
          if (!node.disabled) node.dispatchEvent(click);
        }""",
        clicks,
    )
    assert work(page) == expected and 0 < len(expected[1]) < size
    page.browser.refresh()
    assert work(page) == expected
    page.press("s", holding=[Keys.CONTROL])
    saved = page.saved("corrections.jsonl").rename(tmp_path / "renamed.txt")
    gold = [links if n in expected[1] else "" for n, links in enumerate(expected[0], 1)]
    assert cli("convert", saved).lines == gold

    page.set_storage({})
    assert work(page.load(CORRECTING)) != expected
    page.open_file(saved)
    assert work(page) == expected and page.save().read_bytes() == saved.read_bytes()
    page.set_storage({})
    assert work(page.open(*given, saved, at=CORRECTING)) == expected
    assert page.save().read_bytes() == saved.read_bytes()


def test_work_from_format_1_opens(page):
    page.open(*TEXT).set_storage(json.loads((FORMAT_1 / "storage.json").read_text()))
    assert work(page.load(CORRECTING)) == WORK
    page.click(".reset")
    page.browser.refresh()
    assert page.done == [3]  # the old entry does not come back

    # Its files could not hold a pair that is done and has no links.
    page.set_storage({})
    page.load(CORRECTING).open_file(FORMAT_1 / "corrected.gold", "done")
    page.open_file(FORMAT_1 / "corrected.links", "changed")
    assert work(page) == ([*WORK[0][:2], lines(TEXT[2])[2], WORK[0][3]], [1])


def test_work_from_format_2_opens(page):
    page.open(*TEXT).set_storage(json.loads((FORMAT_2 / "storage.json").read_text()))
    assert work(page.load(CORRECTING)) == WORK
    page.set_storage({})
    page.load(CORRECTING).open_file(FORMAT_2 / "corrections.jsonl")
    assert work(page) == WORK
    assert cli("convert", FORMAT_2 / "corrections.jsonl").lines == [WORK[0][0], "", "", ""]


def test_stored_work_follows_its_pair_when_the_text_changes(page, write):
    page.open(*TEXT, at=CORRECTING)
    for selector in (cell(2, 2, 2), "[data-line='2'] .done", "[data-line='3'] .done"):
        page.click(selector)
    source = write("src", "new\n" + TEXT[0].read_text().replace("hello", "hi"))
    target = write("tgt", "neuf\n" + TEXT[1].read_text())
    page.open(source, target, write("links", "0-0\n" * 5), at=CORRECTING)
    assert work(page) == (["0-0", "0-0", "0-0 1-1 2-2 2-3", "0-0", "0-0"], [3])


def test_work_survives_clearing_the_storage_under_the_open_page(page):
    page.open(*TEXT, at=CORRECTING).click(".done")
    page.script("localStorage.clear()")
    page.click("[data-line='2'] .done")
    page.script("localStorage.clear()")
    page.browser.refresh()
    assert page.done == [1, 2]


def test_undo_leaves_the_work_of_another_tab(page):
    page.open(*TEXT, at=CORRECTING).click(cell(1, 0, 1))
    first = page.browser.current_window_handle
    page.browser.switch_to.new_window("tab")
    second = page.browser.current_window_handle
    page.load(CORRECTING)
    for selector in (cell(1, 0, 2), cell(1, 1, 1), ".done"):
        page.click(selector)
    page.browser.switch_to.window(first)
    until(lambda: page.done)
    page.click("#undo")
    assert (page.links(1), page.done) == ("0-0 0-2 2-1", [1])
    page.browser.switch_to.window(second)
    until(lambda: page.links(1) == "0-0 0-2 2-1")

    # When the storage is cleared from elsewhere, an open page says so and stores its work again.
    page.set_storage({})
    page.browser.close()
    page.browser.switch_to.window(first)
    until(lambda: "was cleared" in page.status)
    assert "0-0 0-2 2-1" in page.script("return JSON.stringify({...localStorage})")


def test_the_page_keeps_its_place(page, write):
    text = write(
        "text", "".join(f"{'long' * 6} {'long' * 6} {'long' * 6} w{n}\n" for n in range(1, 301))
    )

    def focused_line():
        return page.script("return document.activeElement.closest('article')?.dataset.line")

    def assert_in_place():
        # The address follows the scrolling after a pause.
        page.browser.execute_async_script("setTimeout(arguments[0], 250)")
        assert page.address == "line=212" and page.is_in_view(page("[data-line='212'] h2")[0])

    page.open(text, text, write("links", "0-0\n" * 300))
    page("#search")[0].send_keys("212")
    assert page("#offer")[0].text == "Go to line 212"
    page.press(Keys.ENTER)
    page.browser.refresh()
    assert focused_line() == "212"
    height = page.script("return scrollY")
    page.press("/", Keys.TAB * 8)
    assert page.focused.text == "Next" and page.script("return scrollY") == height
    page.press(Keys.TAB)
    assert focused_line() == "212"
    assert_in_place()
    page.press("/")
    for width in (600, 1366):
        page.resize(width)
        until(lambda width=width: bool(page(".columns")) == (width == 600))
        assert_in_place()

    page.press(Keys.ENTER, "c")
    for selector in (cell(212, 0, 1), "[data-line='212'] .reset"):
        page.click(selector)
    assert focused_line() == "212"
    page.script("document.querySelector(`[data-line='203']`).scrollIntoView()")
    until(lambda: page.address.startswith("line=203"))


def test_right_to_left_words_run_that_way_unless_their_lines_would_knot(page, write):
    source = write("src", f"hello world\nMicrosoft Office 365 Pro is new\n{'word ' * 12}\n")
    target = write("tgt", f"שלום עולם\nMicrosoft Office 365 Pro חדש\n{'מילה ' * 12}\n")
    page.open(source, target, write("links", "0-0 1-1\n0-0\n0-0 11-11\n"))
    for line in (1, 2):
        first, second, *_ = page.each(f"[data-line='{line}'] .word[data-j]", "node.offsetLeft")
        assert first > second
    slopes = page.each("[data-line='3'] line", "node.y2.baseVal.value - node.y1.baseVal.value")
    assert slopes == pytest.approx([0, 0], abs=10)


def test_tags_read_from_left_to_right_in_right_to_left_text(page, write):
    source = write("src", "a b\n" * 3)
    target = write("tgt", 'אב <b>גד</b>\nאב <x id="1"/> גד\nאב < / b > גד\n')
    page.open(source, target, write("links", "0-0\n" * 3))
    as_seen = page.each(
        ".words[dir='rtl']",
        """{
          const letters = [], texts = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
          while (texts.nextNode()) [...texts.currentNode.data].forEach((letter, n) => {
            const range = new Range();
            range.setStart(texts.currentNode, n);
            range.setEnd(texts.currentNode, n + 1);
            const {left} = range.getBoundingClientRect();
            letters.push([texts.currentNode.parentNode.closest(".word").offsetTop, left, letter]);
          });
          return letters.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map((l) => l[2]).join("");
        }""",
    )
    hebrew = str.maketrans("אבגד", "ABCD")
    seen = [row.translate(hebrew) for row in as_seen]
    # Letters are listed from top to bottom, then from left to right.
    assert seen == ["</b>DC<b>BA", 'BA<xid="1"/>DC', "BA</b>DC"]
