"""Reading links on ``view``'s page, in a browser."""

import base64

import pytest
from selenium.webdriver import ActionChains, Keys
from support.browser import HOSTILE, until
from support.paths import MODEL

pytestmark = pytest.mark.slow


@pytest.fixture
def many(write):
    text = write("text", "".join(f"a b w{n}\n" for n in range(1, 5001)))
    rated = (f'{{"links": [[0, 0]], "confidences": [{1 - n / 5000}]}}\n' for n in range(5000))
    return text, text, write("links", "".join(rated))


@pytest.fixture
def long_pair(write):
    def side(name, stem, words):
        return write(name, " ".join(f"{stem}{n}" for n in range(words)) + "\n")

    links = " ".join(f"{j * 59 // 76}-{j}" for j in range(76))
    return side("src", "source", 59), side("tgt", "target", 76), write("links", f"{links}\n")


def is_in_view(page, node):
    box, top = page.box(node), max(page.box(page("header")[0])["bottom"], 0)
    bottom = page.box(page("footer")[0])["top"]
    return top <= box["top"] <= box["bottom"] <= bottom and box["left"] >= 0


def fits(page):
    return page.script("return document.documentElement.scrollWidth <= innerWidth")


def test_right_wrong_and_missed_differ_in_shape(page, shown):
    page.open(*shown, at="view=systems")
    first = "[data-line='1'] section:first-child"
    assert page.texts(f"{first} td[title]") == ["●", "✕", "○", "●"]
    assert len(set(page.each(f"{first} line", "getComputedStyle(node).strokeDasharray"))) == 3
    assert page.texts("#totals > span") == ["A a: AER 33.3", "B b: AER 12.5"]
    assert "alignment error rate" in page("#aer")[0].text


def test_three_systems_differ_in_one_picture(page, shown, write):
    third = write("c", "0-0 1-2\n0-0\n\n\n\n")
    page.open(*shown[:4], third, *shown[4:])
    first = "[data-line='1']"
    assert len(page(f"{first} .lines")) == 1
    assert page.texts(f"{first} td[title]") == ["●", "A", "BC", "AB"]
    assert page.each(f"{first} td[title]", "node.title")[1] == "blue – maison (wrong, only a)"
    assert len(set(page.each(f"{first} line", "getComputedStyle(node).stroke"))) == 4
    page.choose("view", "each system")
    assert len(page(f"{first} .lines")) == 3 and fits(page)


def test_a_pair_without_gold_links_is_not_graded(page, shown, write):
    page.open(*shown[:3], "--gold", write("some", "0-0 1-1 2-1\n\n\n\n\n"))
    assert page.texts("#totals > span") == ["a: AER 0.0"] and not page("line.wrong")


def test_hostile_text_stays_text(page, shown, write):
    page.open(*shown[:2], write("<img src=x>", shown[2].read_bytes()), shown[3])
    assert page.texts("[data-line='2'] .word[data-i]") == HOSTILE.split()
    page.click("[data-line='2'] .word[data-j]")
    page.search("un")
    assert "<script>" in page.texts("#status")[0] and "script>" in page.texts("#translations")[0]
    page.search("<img/src=x/onerror=alert(")
    assert page.lines == [2] and page.browser.title == "Word alignments" and not page("img")


def test_pointing_lights_up_links_and_a_click_pins_them(page, shown):
    page.open(*shown, at="view=systems")
    lit = ["blue", "maison", "blue", "bleue"]
    for act in ("move_to_element", "click"):
        getattr(ActionChains(page.browser, 0), act)(page(".word[data-i='1']")[0]).perform()
        assert page.texts(".word.lit") == lit
        ActionChains(page.browser, 0).move_to_element(page("h1")[0]).perform()
        assert page.texts(".word.lit") == (lit if act == "click" else [])
    page.press(Keys.ESCAPE)
    assert not page(".lit, .pinned")


def test_down_follows_a_link_or_goes_across_wherever_the_mouse_is(page, write):
    text = write("text", "aa bb cc dd\n")
    page.open(text, text, write("links", "0-0 1-3\n"))
    page.press("/", Keys.ENTER, Keys.RIGHT)
    ActionChains(page.browser, 0).move_to_element(page(".word")[0]).perform()
    page.press(Keys.DOWN)
    assert page.focused.get_attribute("data-j") == "3"
    page.press(Keys.LEFT, Keys.UP)
    assert page.focused.get_attribute("data-i") == "2"


@pytest.mark.parametrize("width", [1366, 390])
def test_a_long_pair_is_readable(page, long_pair, width):
    page.resize(width)
    page.open(*long_pair)
    assert fits(page) and page.box(page(".lines")[0])["right"] <= width
    page.click(".word")
    for keys in ([Keys.END], [Keys.UP] * 45, [Keys.RIGHT]):
        page.press(*keys)
        assert is_in_view(page, page.focused)
    assert page.focused.text == "target17"

    (matrix,) = page(".matrix")
    page.script("arguments[0].scrollTo(9999, 9999)", matrix)
    frame, labels = page.box(matrix), page("th[data-i='58'], th[data-j='75']")
    assert page.script("return arguments[0].scrollTop * arguments[0].scrollLeft", matrix) > 0
    for box in map(page.box, labels):
        assert frame["left"] <= box["left"] < frame["right"]
        assert frame["top"] <= box["top"] < frame["bottom"]


def test_lines_reach_their_words_after_the_window_narrows(page, write):
    text = write("text", f"{'longish ' * 12}\n")
    page.open(text, text, write("links", "0-0 5-7\n"))
    assert not page(".columns")
    page.resize(390)
    until(lambda: page(".columns"))
    word, svg = (page.box(page(selector)[0]) for selector in (".word[data-j='7']", "svg"))
    end = page.each("line", "[node.x2.baseVal.value, node.y2.baseVal.value]")[1]
    expected = word["left"] - svg["left"], word["top"] + word["height"] / 2 - svg["top"]
    assert end == pytest.approx(expected, abs=1)


def test_right_to_left_words_run_that_way_unless_their_lines_would_knot(page, write):
    source = write("src", f"hello world\nMicrosoft Office 365 Pro is new\n{'word ' * 12}\n")
    target = write("tgt", f"שלום עולם\nMicrosoft Office 365 Pro חדש\n{'מילה ' * 12}\n")
    page.open(source, target, write("links", "0-0 1-1\n0-0\n0-0 11-11\n"))
    for line in (1, 2):
        first, second, *_ = page.each(f"[data-line='{line}'] .word[data-j]", "node.offsetLeft")
        assert first > second
    slopes = page.each("[data-line='3'] line", "node.y2.baseVal.value - node.y1.baseVal.value")
    assert slopes == pytest.approx([0, 0], abs=10)


def test_sorting(page, shown, many):
    page.open(*shown)
    page.choose("sort", "most errors: a")
    assert page.lines == [4, 1, 2, 3, 5]
    page.open(*many).press("n")
    assert page.lines == list(range(21, 41))
    page.choose("sort", "least confident")
    assert min(page.lines) > 4970


def test_search_takes_whole_words_without_their_marks_and_counts_their_links(page, write):
    source = write("src", "Men, go\ngovernment\nthe men\nmen\nI like cats\npeace\nbook\n")
    target = write(
        "tgt", "Hommes, allez\nl’ État\nles hommes\nmessieurs\n我 喜欢 猫\nשָׁלוֹם\nकिताब\n"
    )
    page.open(source, target, write("links", "0-0 1-1\n0-0\n0-0 1-1\n\n1-1\n0-0\n0-0\n"))
    queries = {"etat": [2], "the  MEN": [3], "喜欢猫": [5], "שלום": [6], "कताब": [], "#4": [4]}
    queries |= {"men , go": [1], "l'état": [2]}
    for query, lines in (queries | {"men": [1, 3, 4]}).items():
        page.search(query)
        assert page.lines == lines
    assert page.texts(".word.hit") == ["Men,", "men", "men"]
    assert page.texts("#translations li") == ["Hommes 2", "no link 1"]
    page.click("#inside")
    assert page.lines == [1, 2, 3, 4]


def test_the_address_keeps_the_line_through_a_reload(page, many):
    page.open(*many)
    page("#search")[0].send_keys("212")
    assert page("#offer")[0].text == "Go to line 212"
    page.press(Keys.ENTER)
    for _ in range(2):
        assert is_in_view(page, page("[data-line='212']")[0]) and len(page.lines) == 20
        page.browser.refresh()
    page.script("document.querySelector(`[data-line='203']`).scrollIntoView()")
    until(lambda: page.browser.current_url.endswith("#line=203"))


def test_back_restores_the_controls_and_the_list_together(page, many):
    def state():
        values = page.each("#search, #sort, #view", "node.value")
        return *values, page.lines[0]

    page.open(*many)
    page.choose("sort", "least confident")
    page("#search")[0].send_keys("w77")
    page.click("#correct")
    last = "w77", "confidence-0", "correct-0", 77
    page.browser.get("about:blank")
    for expected in (
        last,
        ("w77", "confidence-0", "systems", 77),
        ("", "confidence-0", "systems", 4999),
        ("", "line", "systems", 1),
    ):
        page.browser.back()
        until(lambda expected=expected: state()[:3] == expected[:3])
        assert abs(state()[3] - expected[3]) <= 2  # confidences are rounded, and so tie


def test_print_has_no_controls_and_cuts_nothing_off(page, long_pair):
    page.open(*long_pair, at="view=correct-0")
    printed = page.browser.execute_cdp_cmd("Page.printToPDF", {})
    assert base64.b64decode(printed["data"]).startswith(b"%PDF")
    page.resize(700)
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert not any(node.is_displayed() for node in page("#search, footer"))
    assert max(page.each("table, .lines", "node.getBoundingClientRect().right")) <= 700
    assert page.each(".matrix", "node.scrollHeight - node.clientHeight") == [0]


def test_heat_maps_have_a_scale_and_open_at_the_head_closest_to_the_links(page, write):
    text = write("src", "the blue house\n\n"), write("tgt", "la maison bleue\n\n")
    page.open(*text, "--model", MODEL).click("summary")
    headings = until(lambda: page.texts(".attention h3"))
    assert headings == ["forward, layer 0, head 0", "reverse, layer 0, head 0"]
    assert page.texts(".closest")[0].endswith("is forward, layer 0, head 0: AER 0.")
    assert page(".scale")[0].is_displayed()
    weights = page.each(".attention td", "Number(node.title)")
    for start in (0, 9):  # the supervised head links "blue" to "bleue"
        assert max(range(3), key=weights[start + 3 : start + 6].__getitem__) == 2
    page(".heads button")[1].click()
    assert page.texts(".attention h3")[0] == "forward, layer 0, head 1"
