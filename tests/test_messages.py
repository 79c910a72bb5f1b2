"""Comparing the placeholders and the branches of a message with those of its translation."""

import pytest

from fairseq_align.apps.messages import branch_pairs, placeholder_fault
from fairseq_align.text.choices import find_choices
from fairseq_align.text.directives import MessageFormat

FILES = "{n, plural, one {One file} other {# files}} in {dir}"


@pytest.mark.parametrize(
    ("flag", "source", "right", "wrong"),
    [
        ("c-format", "%s of %d", "%2$i de %1$s", "%d de %s"),
        ("c-format", "%s of %d", "%s de %d %%", "%s de %2$d"),
        ("c-format", "%5.2Lf a", "%Lf b", "%5.2f b"),
        ("c-format", "%<PRIu64> a", "b %<PRIu64>", "b"),
        ("c-format", "a: %m", "b : %m", "b"),
        ("c-format", "%.*s", "%2$.*1$s", "%s"),
        ("python-format", "a %(name)r", "%(name)r b %(name)s", "b"),
        ("python-format", "%(n)s a", "%(n)s b 5 %%", "%(n)s b 5 %"),
        ("python-brace-format", "{} {{a}} {x.y!r:>{w}}", "{x.y} {0} {{b}}", "{x.y} {} {b}"),
        ("sh-format", "a $PLACE", "${PLACE}b", "$PLACEb"),
        ("qt-format", "%1 a %L2", "%2 b %1 à 5 %", "1% b %2"),
        ("go-format", "%v a %q", "%[2]q b %[1]v", "%q b %v"),
        ("java-format", "a {0}", "l''{0}", "l'objet {0}"),
        ("icu-format", "a {x} '{y}'", "l'objet d''{x}", "l'{x}"),
        ("", "%Y-%m-%d", "%e %B %y", "%d/%m"),
        ("", "%s of {{ a }}", "{{a}} de %1$s", "%s de {{ b }}"),
        ("", "10% of &product; &amp;", "&product; %10", "%10"),
        ("gettext", "a\n", "b\n", "b"),
        ("", FILES, "{dir}に{n}個", "{dir}に"),
        (
            "",
            FILES,
            "{n, plural, =0 {{dir}} other {{dir}: #}}",
            "{n, plural, one {} other {#{dir}}}",
        ),
        ("", FILES, "{n, plural, other {#}} {dir}", "{n, plural, one {#}} {dir}"),
        ("", FILES, "{n, plural, other {# d'eau}} {dir}", "{n, plural, other {# d'}} {dir}"),
        ("", "%count% a %dir%|%count% as %dir%", "un %dir%|%count% %dir%", "%count%|%count% %dir%"),
        ("", "{0} no a|]0,Inf[ %count% a", "{0} b|]0,Inf[ %count% b", "{0} b|]0,Inf[ b"),
    ],
)
def test_the_format_says_which_placeholders_a_translation_needs(flag, source, right, wrong):
    assert placeholder_fault(source, right, flag) is None
    assert placeholder_fault(source, wrong, flag)


def test_only_a_form_for_few_numbers_may_leave_out_the_number():
    source = "%(n)d files in %(dir)s"
    few = str(MessageFormat(("python-format",), source))
    assert placeholder_fault(source, "un dans %(dir)s", few) is None
    assert placeholder_fault("a file in %(dir)s", "%(n)d dans %(dir)s", few) is None
    assert placeholder_fault(source, "%(n)d", few) == "it lacks %(dir)s"
    assert placeholder_fault(source, "un dans %(dir)s", "python-format") == "it lacks %(n)d"

    target = "{n, plural, one {один} other {#}} {dir}"
    assert placeholder_fault(FILES, target, language="de") is None
    assert placeholder_fault(FILES, target, language="ru") == "it lacks #"


def test_each_branch_of_the_target_is_paired_with_its_source():
    target = "{dir}: {n, plural, one {# un} few {# peu} other {# tant}}"
    pairs = list(branch_pairs(FILES, target))
    assert [(p.key, p.source_text.split(), p.target_text.split()) for p in pairs] == [
        ("one", ["One", "file", "in"], [":", "un"]),
        ("few", ["files", "in"], [":", "peu"]),
        ("other", ["files", "in"], [":", "tant"]),
    ]
    assert pairs[1].target_text.index("peu") == target.index("peu")
    assert pairs[1].target.split() == ["{dir}:", "#", "peu"]
    assert list(branch_pairs("a %s", "b %s")) == [("", "a %s", "b %s", "a   ", "b   ")]


@pytest.mark.parametrize(
    "text", ["Home | Help", "[-a|-b] %s", "a || b {n}", "{0} items | {1} users", "{{ a|upper }} b"]
)
def test_other_text_with_bars_is_no_plural(text):
    assert not find_choices(text)
