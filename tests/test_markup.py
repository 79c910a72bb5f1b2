"""Reading inline tags, and ``project`` for them."""

import html
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairseq_align.apps.drafts import Draft
from fairseq_align.apps.tags import move_tags
from fairseq_align.errors import InputError
from fairseq_align.links.link import PairLinks
from fairseq_align.text.markup import XML, Marked
from fairseq_align.text.words import split_words


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        ("a <a href=\"x>y\" title='<b>'>b</a>", "a b"),
        ("un<B>believ</b>able", "unbelievable"),
        ("one<br>two<img src=x>three<x/>.", "one two three."),
        ("<li>a</li><li>b</li>", "a b"),
        ("<table><tr><td>a<td><p>b<tr><td>c</table>", "a b c"),
        ("a&nbsp;b&#10;c\xa0d <![CDATA[<e> &amp;]]>", "a b\nc\xa0d <e> &amp;"),
        ('<ph>a <b>b</b></ph> <ph keyref="k">{c}</ph> <ph id="1">d</ph><ut>e</ut>', "a b {c} "),
        ("R&amp;D &#233; & 1 < 2 &nosuch; <3", "R&D é & 1 < 2 &nosuch; <3"),
        ('<bpt id="1">&lt;b&gt;</bpt>a<ept id="1">&lt;/b&gt;</ept> <ph>{0}</ph><!-- <b> -->', "a "),
    ],
)
def test_the_plain_text(raw, plain):
    assert Marked(raw).plain == plain


@pytest.mark.parametrize(
    ("raw", "plain"),
    [
        ('a &lt;a href="x?y&amp;amp;z"&gt;b&lt;/a&gt;', "a b"),
        ("<![CDATA[<p>un<b>believ</b>able<br>one<img src='x'>two]]>", "unbelievable one two"),
        ("cp &lt;source&gt; &lt;i&gt;b&lt;/I&gt; 1 &lt; 2", "cp <source> b 1 < 2"),
        ('<bpt i="1">&lt;b&gt;</bpt>&lt;b&gt;<ept i="1">&lt;/b&gt;</ept>', "<b>"),
        ("<![CDATA[<a download href = 'x'>a</a> <file name>]]>", "a <file name>"),
        ("<![CDATA[<!-- wp:p -->a&nbsp;b<script>if (c<d) {}</script>]]>&amp;nbsp;e", "a b e"),
        ("&lt;a b=<x/>&gt; <![CDATA[<a b=]]>c&gt;", "<a b=> <a b=c>"),
    ],
)
def test_html_inside_xml_is_markup_too(raw, plain):
    assert Marked(raw, syntax=XML).plain == plain


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        ("<b>a", "<b> is never closed"),
        ("a</b>", "</b> closes nothing"),
        ("<b><i>a</b></i>", "</b> comes before the end of <i>"),
        ('a <a href="x>b</a>', "has no end"),
        ("<b>" * 200, "nested more than 100 deep"),
    ],
)
def test_a_line_with_broken_markup_is_named_and_left(project, raw, cause):
    result = project(f"{raw}\n<b>a</b>", "x y\ny", "0-0 1-1\n0-0")
    assert result.lines == ["x y", "<b>y</b>"]
    assert "src, line 1" in result.err and cause in result.err
    with pytest.raises(InputError, match=cause):
        Marked(raw)


RATED = '{"links": [[0, 0], [0, 1], [1, 2]], "confidences": [0.8, 1, 1]}'
HOUSE = "la maison bleue", "0-0 1-2 2-1"


@pytest.mark.parametrize(
    ("source", "target", "links", "expected"),
    [
        ("the <b>blue</b> house", *HOUSE, "la maison <b>bleue</b>"),
        ("the <b> blue </b> house", *HOUSE, "la maison <b> bleue </b>"),
        ("the <i><b>blue</b> house</i>", *HOUSE, "la <i>maison <b>bleue</b></i>"),
        ("the <b>blue</b> <i>house</i>", *HOUSE, "la <i>maison</i> <b>bleue</b>"),
        ("<b>the blue</b> house", *HOUSE, "<b>la maison bleue</b>"),
        ("<b>the blue</b> <i>house</i>", *HOUSE, "<b>la</b> <i>maison</i> bleue"),
        ("the <x/> blue house<br>", *HOUSE, "la <x/> maison bleue<br>"),
        (
            'the <bx id="1"/>blue<ex id="1"/> house',
            *HOUSE,
            'la maison <bx id="1"/>bleue<ex id="1"/>',
        ),
        ("<p>a b.</p>", "¿x y?", "", "<p>¿x y?</p>"),
        ("a <b>house</b>.", "une «maison».", "0-0 1-1", "une «<b>maison</b>»."),
        ("a <b>house.</b>", "une maison.", "0-0 1-1", "une <b>maison.</b>"),
        ("a <b>b</b>", "R&D &quot;x&quot; <3", "1-1", "R&amp;D &quot;<b>x</b>&quot; &lt;3"),
        ("a house<sup>1</sup>", "une maison1", "0-0 1-1", "une maison<sup>1</sup>"),
        ("<b>50%</b> now.", "50%.", "0-0", "<b>50%</b>."),
        ("the <1>blue</1> house", *HOUSE, "la maison <1>bleue</1>"),
        ("<b>a</b> b", "x &name; &#10;", "0-0", "<b>x</b> &name; &#10;"),
        ("<p>A b.</p><p>C d.</p>", "u a b. v c d w.", "0-1 2-4", "<p>u a b.</p> <p>v c d w.</p>"),
        (
            "z <b>a <bx/>b</b> c<ex/> d e",
            "Z C D E A B",
            "0-0 1-4 2-5 3-1 4-2 5-3",
            "Z C<bx/> D E <b>A <ex/>B</b>",
        ),
        ("Saved in <x/>.", "Mis dans.", "0-0 1-1", "Mis dans <x/>."),
        ("Saved in <x/>.", "Mis dans .", "0-0 1-1 2-1", "Mis dans <x/>."),
        ("Hi <x/>, you", "Salut, toi", "0-0 2-1", "Salut <x/>, toi"),
        ("a (<x/>) b", "c () d", "0-0 1-1 2-2", "c (<x/>) d"),
        ("(11)<x/>The end", "(11)La fin", "0-0 1-1", "(11)<x/>La fin"),
        ("a <k>Ctrl</k>+<k>S</k>", "b Strg+S", "0-0 1-1", "b <k>Strg</k>+<k>S</k>"),
        (
            "a <kbd>Ctrl</kbd>+<kbd>S</kbd> c",
            "b Strg+S d",
            "0-0 1-1",
            "b <kbd>Strg</kbd>+<kbd>S</kbd> d",
        ),
        ("Go <ut>{b}</ut>home", "Va chez toi", "0-0 1-1 1-2", "Va <ut>{b}</ut>chez toi"),
        ("the <ph>blue</ph> house", *HOUSE, "la maison <ph>bleue</ph>"),
        ("the <a href=/a/>blue</a> house", *HOUSE, "la maison <a href=/a/>bleue</a>"),
        ("<ul><li>one<li>two</ul>", "un deux", "0-0 1-1", "<ul><li>un<li>deux</ul>"),
        ("<b>a</b>&nbsp;b", "c&nbsp;d", "0-0 1-1", "<b>c</b>&nbsp;d"),
        ("Now <b>cut %s</b>", "Nun %s weg", "0-0 1-2 2-1", "Nun <b>%s weg</b>"),
        ("Go <b>&p; help</b>", "Va aide &p;", "0-0 1-2 2-1", "Va <b>aide &p;</b>"),
        ("a: <x/>, <y/>, <z/>.", "b: , , .", "0-0 1-1 2-2 3-3", "b: <x/>, <y/>, <z/>."),
        ("by <x/> (<y/>)", "von ()", "0-0 1-1", "von <x/> (<y/>)"),
        ("<i></i> Save <x/>&nbsp;it", "a b", "0-0 1-1", "<i></i> a <x/>&nbsp;b"),
        ("<b>Name</b><i>*</i>", "Nom*", "0-0", "<b>Nom</b><i>*</i>"),
        ("-<x/>the end", "—das Ende", "0-0 1-1", "—<x/>das Ende"),
        ("use a form<x/>.", "ein Blatt nutzen.", "0-2 1-0 2-1", "ein Blatt<x/> nutzen."),
        ("an EU <b>office</b>", "ein EU-Büro", "0-0 1-1 2-1", "ein EU-<b>Büro</b>"),
        ("<b>costs</b> rise", "die Kosten steigen", RATED, "die <b>Kosten</b> steigen"),
        ("<b>not</b> see", "ne voit pas", "0-0 0-2 1-1", "<b>ne voit pas</b>"),
        ("<b>a</b> b c d", "A b c d e", "0-0 0-4 1-1 2-2 3-3", "<b>A</b> b c d e"),
    ],
)
def test_tags_follow_the_links(project, source, target, links, expected):
    result = project(source, target, links)
    assert result.lines == [expected] and not result.err


BOLD, BOLD_END = '<x id="START_BOLD_TEXT"/>', '<x id="CLOSE_BOLD_TEXT"/>'
LINK, LINK_END = '<x id="START_LINK_1"/>', '<x id="CLOSE_LINK"/>'
FIRST, NEXT = 'canReorder="firstNo"', 'canReorder="no"'
FOOTNOTE = '<ph id="1">[<sub>a <ph id="2">[<sub>b</sub>]</ph> c</sub>]</ph>'


@pytest.mark.parametrize(
    ("source", "expected", "unplaced"),
    [
        (
            f"the {BOLD}blue{BOLD_END} {LINK}house{LINK_END}",
            f"la {LINK}maison{LINK_END} {BOLD}bleue{BOLD_END}",
            0,
        ),
        (f"the blue house{FOOTNOTE}", f"la maison bleue{FOOTNOTE}", 0),
        (f"the blue<a {FIRST}/> house<b {NEXT}/>.", f"la maison<a {FIRST}/> bleue<b {NEXT}/>", 0),
        (
            f"the <a {FIRST}>blue</a> <b {NEXT}>house</b>",
            f"la maison <a {FIRST}>bleue</a><b {NEXT}></b>",
            1,
        ),
        (
            f"the <a {FIRST}>blue</a> <b {FIRST}>house</b>",
            f"la <b {FIRST}>maison</b> <a {FIRST}>bleue</a>",
            0,
        ),
        (
            f"<a {FIRST}>the</a> <b {NEXT}>blue</b> house<c/>.",
            f"<a {FIRST}>la</a> maison <b {NEXT}>bleue</b><c/>",
            0,
        ),
    ],
)
def test_the_rules_of_xliff_codes(source, expected, unplaced):
    marked, target = Marked(source, syntax=XML), split_words("la maison bleue")
    links = PairLinks(frozenset({(0, 0), (1, 2), (2, 1)}))
    tagged = move_tags(marked, Draft(split_words(marked.plain), target, links), list(target.text))
    assert (tagged.text, len(tagged.unplaced)) == (expected, unplaced)


@pytest.mark.parametrize(
    ("raw", "protected"),
    [
        ('a <code>b</code> <KBD id="k">c</KBD> <code translate="yes">d</code>', ["b", "c"]),
        ("a <code-block>b</code-block> <codeph>c</codeph>", []),
        ('a &lt;code&gt;b&lt;/code&gt; <g ctype="x-html-kbd">c</g>', ["b", "c"]),
        ('<bpt i="1">&lt;code&gt;</bpt>a<ept i="1">&lt;/code&gt;</ept> b', ["a"]),
        ('<x id="START_TAG_CODE"/>a<x id="CLOSE_TAG_CODE"/> b', ["a"]),
        ('a <em startRef="earlier"/>b <sm id="m" translate="no"/>c <pc>d</pc>', ["a ", "c d"]),
        ('<pc>a <sm id="m" translate="no"/>b</pc> c<em startRef="m"/> d', ["b", " c"]),
        ('a <sm id="m" translate="no"/>b <pc>c<em startRef="m"/> d</pc>', ["b ", "c"]),
        ('a <sm id="m"/>b', []),
        ("<kbd>a</kbd>+<kbd>b</kbd>, <kbd>c</kbd>", ["a", "b", "a+b", "c"]),
    ],
)
def test_what_must_not_be_translated(raw, protected):
    marked = Marked(raw, syntax=XML, protected_until="earlier")
    found = [e for e in marked.root.descendants() if e.is_protected]
    assert [marked.plain[e.start : e.end] for e in found] == protected


def test_unspaced_text_is_tagged_by_its_tokens(project):
    result = project("I like <b>cats</b>.", "我喜欢猫。", "0-0 1-1 2-2 3-3", "--tokenize")
    assert result.lines == ["我喜欢<b>猫</b>。"]


def test_a_span_without_links_is_kept_empty_and_reported(project):
    result = project("the <b>blue</b> house", "la maison", "0-0 2-1")
    assert result.lines == ["la <b></b>maison"]
    assert "src, line 1: <b>blue</b> found no place" in result.err


def test_files_that_do_not_fit_are_refused(project):
    tagged = project("<b>a</b>", "<i>x</i>", "0-0")
    assert tagged.lines == ["<i>x</i>"] and "tgt, line 1: the translation has a tag" in tagged.err
    assert project("<b> a </b>", "x", "1-0").refused("links, line 1", "outside its pair")
    assert project("a", "x", "0-0\n0-0").refused("has 2 lines")
    assert project("a\nb", "x\ny", "0-0").refused("has 1 lines")


texts = st.lists(st.sampled_from(["a", "bc", " ", " ", ".", "«", "&amp;", "猫"]), max_size=4).map(
    "".join
)
alone = st.sampled_from(
    ["<x n='#'/>", "<br n='#'/>", "<bx n='#' id='1'/>", "<ex n='#' id='1'/>"]
    + [
        "<sm n='#' id='2' translate='no'/>",
        "<em n='#' startRef='2'/>",
        "<x n='#' canReorder='no'/>",
    ]
)
markup = st.recursive(
    texts | alone,
    lambda inner: (
        st.lists(inner, max_size=4).map("".join)
        | inner.map("<g n='#'>{}</g>".format)
        | inner.map("<g n='#' canReorder='firstNo'>{}</g>".format)
        | inner.map("<p n='#'>{}</p>".format)
    ),
    max_leaves=20,
)


def tree(text):
    """Each tag's number, with that of its parent, unless it may have to trade places."""
    root = ElementTree.fromstring(f"<r>{text}</r>")
    return sorted(
        (child.get("n"), child.tag in ("bx", "ex", "sm", "em") or parent.get("n"))
        for parent in root.iter()
        for child in parent
    ), root


@given(markup, st.text("xy .<&», ", max_size=20), st.booleans(), st.data())
def test_no_tag_or_word_is_lost_or_doubled(raw, translation, tokenize, data):
    numbers = iter(range(1000))
    marked = Marked(re.sub("#", lambda _: str(next(numbers)), raw))
    source, target = split_words(marked.plain, tokenize), split_words(translation, tokenize)
    cells = [(i, j) for i in range(len(source)) for j in range(len(target))]
    links = data.draw(st.sets(st.sampled_from(cells))) if cells else set()
    spelled = [html.escape(character) for character in translation]
    tagged = move_tags(marked, Draft(source, target, PairLinks(frozenset(links))), spelled)

    nesting, root = tree(tagged.text)
    assert nesting == tree(marked.raw)[0]
    assert "".join(root.itertext()).replace(" ", "") == translation.replace(" ", "")
    words = [html.unescape(re.sub("<.*?>", "", tagged.text[a:b])) for a, b in tagged.offsets]
    assert [word.replace(" ", "") for word in words] == target.words


html_parts = st.lists(st.sampled_from(["a", " ", "&", "<b>", "</b>", "<i>", "</i>", "<br/>"]))
escaped_html = html_parts.map("".join).flatmap(
    lambda text: st.sampled_from([html.escape(text), f"<![CDATA[{text}]]>"])
)


@given(st.lists(escaped_html, max_size=3), st.text("xy &", max_size=12), st.data())
def test_html_inside_xml_stays_escaped_and_loses_no_tag(parts, translation, data):
    marked = Marked("".join(parts), syntax=XML)
    source, target = split_words(marked.plain), split_words(translation)
    cells = [(i, j) for i in range(len(source)) for j in range(len(target))]
    links = data.draw(st.sets(st.sampled_from(cells))) if cells else set()
    draft = Draft(source, target, PairLinks(frozenset(links)))
    root = tree(move_tags(marked, draft, marked.spell(translation)).text)[1]
    before, after = (
        re.findall("<.*?>", text or "") for text in (tree(marked.raw)[1].text, root.text)
    )
    assert len(root) == 0
    assert sorted(after + re.findall("<.*?>", marked.plain)) == sorted(before)


@given(
    st.lists(
        st.sampled_from("<>/!-&;#= '\"apb1\n")
        | st.sampled_from(["<li>", "<ph>", "</ph>", "]]>", "<![CDATA["])
    )
)
def test_any_text_is_parsed_or_refused(parts):
    try:
        marked = Marked("".join(parts))
    except InputError:
        return
    assert len(marked.spans) == len(marked.plain) == len(marked.spelled())
    assert marked.spans == sorted(marked.spans)
