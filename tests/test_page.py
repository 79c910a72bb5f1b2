"""Reading links on ``view``'s page, in a browser."""

import base64
import json

import pytest
from selenium.webdriver import ActionChains, Keys
from support.browser import HOSTILE, until
from support.commands import cli
from support.paths import ENGLISH, FRENCH, GOLD, MODEL

pytestmark = pytest.mark.slow


@pytest.fixture
def many(write):
    text = write("text", "".join(f"a b w{n}\n" for n in range(1, 501)))
    rated = (f'{{"links": [[0, 0]], "confidences": [{1 - n / 500}]}}\n' for n in range(500))
    return text, text, write("links", "".join(rated))


@pytest.fixture
def long_pair(write):
    def side(name, stem, words):
        return write(name, " ".join(f"{stem}{n}" for n in range(words)) + "\n")

    links = " ".join(f"{j * 59 // 76}-{j}" for j in range(76))
    return side("src", "source", 59), side("tgt", "target", 76), write("links", f"{links}\n")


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
    assert "<script>" in page.status
    page.search("un")
    assert "script>" in page.texts("#translations")[0]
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


def test_a_pinned_word_lists_each_systems_links_until_the_page_turns(page, write):
    text = write("text", "aa bb cc\n" * 21)
    page.open(text, text, write("a", "0-0 1-1\n" * 21), write("b", "0-0 1-2\n" * 21))
    page.click(".word[data-i='1']")
    assert page.status == "bb: bb (a) · cc (b)"
    page.click(".word[data-i='0']")
    assert page.status == "aa: aa"
    page.press("n")
    assert (page.lines, page.status) == ([21], "")


def test_punctuation_beside_a_word_is_not_highlighted_or_linked(page, write):
    text = write("text", "(Paris...), 50% l'eau ,\n")
    page.open(text, text, write("links", "0-0\n"), at="search=paris")
    assert page.texts(".word[data-i] .core") == ["Paris", "50%", "l'eau", ","]
    core, svg = (page.box(page(selector)[0]) for selector in (".hit .core", "svg"))
    middle = core["left"] + core["width"] / 2 - svg["left"]
    assert page.each("line", "node.x1.baseVal.value") == pytest.approx([middle], abs=1)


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
    for keys in ([Keys.END], [Keys.UP] * 5, [Keys.HOME], [Keys.DOWN], [Keys.RIGHT]):
        page.press(*keys)
        assert page.is_in_view(page.focused)
    assert page.focused.text == "target2"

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


def test_sorting(page, shown, many):
    page.open(*shown)
    page.choose("sort", "most errors: a")
    assert page.lines == [4, 1, 2, 3, 5]
    page.open(*many).press("n")
    assert page.lines == list(range(21, 41))
    page.choose("sort", "least confident")
    assert min(page.lines) > 470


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


def test_search_respects_the_edges_of_numbers_and_of_segmented_words(page, write):
    source = write("src", "2,958 cases\nin 1.2 days\npage 2, then\n1 , 2\n")
    target = write("tgt", "其中 国外\n中国人 说\n在 中国。\n我在中国工作\n")
    page.open(source, target, write("links", "0-0\n" * 4))
    for query, lines in {"2": [3, 4], "2,958": [1], "中国": [3, 4], "其中国外": [1]}.items():
        page.search(query)
        assert page.lines == lines
    page.search("中国")
    page.click("#inside")
    assert page.lines == [1, 2, 3, 4]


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
        ("", "confidence-0", "systems", 500),
        ("", "line", "systems", 1),
    ):
        page.browser.back()
        until(lambda expected=expected: state()[:3] == expected[:3])
        assert state() == expected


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


def test_the_best_head_of_the_whole_text_is_the_one_that_probe_finds(page):
    text = ENGLISH, FRENCH
    page.open(*text, "--model", MODEL, "--gold", GOLD).click("summary")
    caption = until(lambda: page.texts(".overall"))[0]
    assert "the gold over all 20 pairs" in caption
    name, aer = caption.partition(" is ")[2].removesuffix(".").split(": AER ")
    choices = json.loads(cli("probe --json", MODEL, *text, GOLD).out)["forward"]["choices"]
    best = min(choices, key=lambda choice: choice["aer"])
    assert name == f"forward, layer {best['layer']}, head {best['head']}"
    assert int(aer) == pytest.approx(best["aer"], abs=1.5)  # the page takes one link a word
