"""``view``: its figures, and its page in headless Chromium."""

import os
import shutil
from xml.etree import ElementTree

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from support.commands import cli
from support.paths import ENGLISH, FORMAT_2_MODEL, FRENCH, MODEL

import fairseq_align

pytestmark = pytest.mark.slow

HOSTILE = "</script><script>document.title='x'</script> <img/src=x/onerror=alert(1)> $x$ ${data}"
TEXT = {
    "src": f"the blue house\n{HOSTILE}\nI like cats\nhello world\n\n",
    "tgt": "la maison bleue\nun\n我 喜欢 猫\nשלום עולם\n\n",
    "a": "0-0 1-1 2-1\n0-0\n0-0 1-1 2-2\n0-1 1-0\n\n",
    "b": "0-0 1-2 2-1\n0-0\n0-0\n0-0 1-1\n\n",
    "gold": "0-0 1-2 2-1 0p1\n0-0\n0-0 1-1 2-2\n0-0 1-1\n\n",
}


@pytest.fixture
def files(write):
    src, tgt, a, b, gold = (write(name, text) for name, text in TEXT.items())
    return src, tgt, a, b, "--gold", gold


@pytest.fixture(scope="module")
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("headless", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # or it will not start
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def page(chromium, tmp_path):
    def page(*parts):
        assert cli("view", *parts, "--out", tmp_path / "page.html").status == 0
        chromium.get((tmp_path / "page.html").as_uri())
        return lambda selector: chromium.find_elements("css selector", selector)

    yield page
    assert chromium.get_log("browser") == []


def texts(nodes):
    return [node.text for node in nodes]


def lines(find):
    return [int(article.get_attribute("data-line")) for article in find("article")]


def test_right_wrong_and_missed_differ_in_shape(page, files):
    find = page(*files)
    first = "[data-line='1'] section:first-child"
    assert texts(find(f"{first} td[title]")) == ["●", "✕", "○", "●"]
    dashes = {line.value_of_css_property("stroke-dasharray") for line in find(f"{first} line")}
    assert len(dashes) == 3
    assert texts(find("#totals span")) == ["a: AER 33.3", "b: AER 12.5"]


def test_hostile_text_stays_text(page, files, chromium):
    find = page(*files)
    assert texts(find("[data-line='2'] section:first-child .word[data-i]")) == HOSTILE.split()
    assert chromium.title == "Word links" and not find("img")


def test_hovering_and_the_keyboard_light_up_links(page, files, chromium):
    find = page(*files)
    ActionChains(chromium).move_to_element(find(".word[data-i='1']")[0]).perform()
    assert texts(find(".word.lit")) == ["blue", "maison", "blue", "bleue"]
    ActionChains(chromium).move_to_element(find("h1")[0]).perform()
    find("#matrices")[0].send_keys(Keys.TAB)
    ActionChains(chromium).send_keys(Keys.RIGHT, Keys.RIGHT, Keys.DOWN).perform()
    assert chromium.switch_to.active_element.text == "maison"
    assert texts(find("section:first-child .word.lit")) == ["blue", "house", "maison"]


def test_right_to_left_words_run_that_way_and_lines_reach_them(page, files):
    find = page(*files)
    first, second = find("[data-line='4'] section:last-child .word[data-j]")
    assert first.rect["x"] > second.rect["x"]
    line, svg = find("[data-line='4'] section:last-child line")[0], find("[data-line='4'] svg")[1]
    middle = first.rect["x"] + first.rect["width"] / 2
    assert svg.rect["x"] + float(line.get_dom_attribute("x2")) == pytest.approx(middle, abs=1.5)


def test_sorting_and_searching(page, files):
    find = page(*files)
    Select(find("#sort")[0]).select_by_visible_text("most errors: a")
    assert lines(find) == [4, 1, 2, 3, 5]
    for query, found in (("Blue H", [1]), ("喜欢猫", [3]), ("#4", [4]), ("nothing", [])):
        find("#search")[0].clear()
        find("#search")[0].send_keys(query)
        assert lines(find) == found


def test_many_pairs_come_a_page_at_a_time_and_sort_by_confidence(page, write):
    text = write("text", "a b\n" * 5000)
    rated = (f'{{"links": [[0, 0]], "confidences": [{1 - n / 5000}]}}\n' for n in range(5000))
    find = page(text, text, write("links", "".join(rated)))
    find("body")[0].send_keys("n")
    assert lines(find) == list(range(21, 41))
    Select(find("#sort")[0]).select_by_visible_text("least confident")
    assert min(lines(find)) > 4970


def test_a_model_adds_the_attention_of_every_head(page, write, chromium):
    find = page(
        write("src", "the blue house\n\n"), write("tgt", "la maison bleue\n\n"), "--model", MODEL
    )
    (summary,) = find("summary")
    summary.click()
    chromium.implicitly_wait(5)
    assert texts(find(".attention h3")) == ["forward, layer 0, head 0", "reverse, layer 0, head 0"]
    chromium.implicitly_wait(0)
    weights = [float(cell.get_attribute("title")) for cell in find(".attention td")]
    for start in (0, 9):  # the supervised head links "blue" to "bleue"
        assert max(range(3), key=weights[start + 3 : start + 6].__getitem__) == 2
    find(".heads button")[1].click()
    assert find(".attention h3")[0].text == "forward, layer 0, head 1"


def test_a_models_links_are_those_of_align(tmp_path):
    text, links = (ENGLISH, FRENCH), tmp_path / "model"
    assert cli("align", FORMAT_2_MODEL, *text, "--format jsonl --out", links).status == 0
    for name, given in (("own.html", ()), ("given.html", [links])):
        flags = "--model", FORMAT_2_MODEL, "--attention-pairs 1 --out", tmp_path / name
        assert cli("view", *text, *given, *flags).status == 0
    assert (tmp_path / "own.html").read_text() == (tmp_path / "given.html").read_text()


def test_figures(files, tmp_path):
    assert cli("view", *files, "--line 2 --out", tmp_path / "pair.svg").status == 0
    written = set(ElementTree.parse(tmp_path / "pair.svg").getroot().itertext())
    assert {"$x$", "un", "missed"} <= written
    assert cli("view", *files[:2], "--model", MODEL, "--out", tmp_path / "pair.png").status == 0
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")
    assert cli("view", *files, "--line 9 --out", tmp_path / "x.png").refused("no line 9", status=2)
    assert cli("view", *files, "--line 5 --out", tmp_path / "x.png").refused("line 5 has 0")
    assert cli("view", *files, "--out", tmp_path / "x.doc").refused(".html", status=2)


def test_python_writes_a_view(tmp_path):
    model = fairseq_align.load(MODEL)
    cat, dog = [model.align("the cat", "le chat")], [model.align("a dog", "un chien")]
    fairseq_align.write_view(cat, tmp_path / "page.html")
    assert '"target":["le","chat"]' in (tmp_path / "page.html").read_text()
    with pytest.raises(fairseq_align.InputError, match="same words"):
        fairseq_align.write_view({"cat": cat, "dog": dog}, tmp_path / "page.html")
