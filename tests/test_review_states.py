"""What XLIFF, TMX and TBX say about review, and how we mark what we change."""

import pytest
from lxml import etree
from support.commands import cli
from support.paths import FORMAT_3_MODEL

from fairseq_align.files.reading import TextFile
from fairseq_align.formats.bilingual import open_parallel
from fairseq_align.formats.conll import Conll
from fairseq_align.formats.tbx import read_tbx

NAMESPACES = (
    'xmlns:mq="MQXliff" xmlns:m="http://www.memsource.com/mxlf/2.0" '
    'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0"'
)


def xliff_1(unit="", target="", content=None):
    content = content or f"<source>a</source><target {target}>b</target>"
    return (
        f'<xliff {NAMESPACES}><file source-language="en" target-language="fr"><body>'
        f'<trans-unit id="1" {unit}>{content}</trans-unit></body></file></xliff>'
    )


def mark(number, text):
    return f'<mrk mtype="seg" mid="{number}">{text}</mrk>'


def trados(attributes):
    sides = f"<seg-source>{mark(1, 'a')}</seg-source><target>{mark(1, 'b')}</target>"
    definitions = f'<sdl:seg-defs><sdl:seg id="1" {attributes}/></sdl:seg-defs>'
    return xliff_1(content=f"<source>a</source>{sides}{definitions}")


def xliff_2(attributes="", content=None):
    content = content or f"<segment {attributes}><source>a</source><target>b</target></segment>"
    return f'<xliff srcLang="en" trgLang="fr"><file><unit id="1">{content}</unit></file></xliff>'


def tmx(unit="", target=""):
    sides = f'<tuv xml:lang="en"><seg>a</seg></tuv><tuv xml:lang="fr" {target}><seg>b</seg></tuv>'
    return f"<tmx><body><tu {unit}>{sides}</tu></body></tmx>"


@pytest.fixture
def opened(write):
    def opened(content):
        name = "job.tmx" if content.startswith("<tmx") else "job.xlf"
        return open_parallel([TextFile(str(write(name, content)))])

    return opened


STATES = [
    (xliff_1(), "", None),
    (xliff_1(target='state="translated"'), "translated", None),
    (xliff_1(target='state="signed-off"'), "signed-off", "is_approved"),
    (xliff_1('approved="yes"'), "approved", "is_approved"),
    (xliff_1(target='state="needs-l10n"'), "needs-l10n", "is_unreviewed"),
    (xliff_1(target='state-qualifier="leveraged-mt"'), "leveraged-mt", "is_unreviewed"),
    (xliff_1('mq:locked="locked"'), "", "is_locked"),
    (xliff_1('mq:status="Proofread"', 'state="needs-l10n"'), "Proofread", "is_approved"),
    (xliff_1('mq:status="MachineTranslated"'), "MachineTranslated", "is_unreviewed"),
    (xliff_1('m:locked="true"'), "", "is_locked"),
    (xliff_1('m:locked="false" m:confirmed="1"'), "confirmed", "is_approved"),
    (xliff_1('m:confirmed="0" m:trans-origin="mt"'), "unconfirmed", "is_unreviewed"),
    (trados('locked="true"'), "", "is_locked"),
    (trados('conf="Translated" origin="mt"'), "Translated", None),
    (trados('conf="ApprovedSignOff"'), "ApprovedSignOff", "is_approved"),
    (trados('conf="Draft"'), "Draft", "is_unreviewed"),
    (xliff_2(), "", None),
    (xliff_2('state="reviewed" subState="tool:mt"'), "reviewed, tool:mt", "is_approved"),
    (xliff_2('state="translated" subState="tool:mt"'), "translated, tool:mt", "is_unreviewed"),
    (tmx('creationid="Ana"'), "", None),
    (tmx('creationid="MT!"'), "changed by machine", "is_unreviewed"),
    (tmx(target='creationid="fairseq-align" changeid="Ana"'), "", None),
]


@pytest.mark.parametrize(("content", "state", "flag"), STATES, ids=range(len(STATES)))
def test_a_state_is_read_and_a_change_asks_for_review(opened, content, state, flag):
    text = opened(content)
    (unit,) = text.units()
    flags = [name for name in ("is_locked", "is_approved", "is_unreviewed") if getattr(unit, name)]
    assert (unit.state, flags) == (state, [flag] if flag else [])
    assert list(text.reviewed()) == [("a", "" if flag == "is_unreviewed" else "b")]
    for is_new in (False, True):
        text = opened(content)
        text.write(["c"], text.source.path, is_new)
        (unit,) = text.units()
        assert (unit.target, unit.is_unreviewed, unit.is_approved) == ("c", True, False)


def test_an_approved_empty_target_needs_no_translation(opened):
    content = '<source>the</source><target state="final"/>'
    assert not next(opened(xliff_1(content=content)).units()).is_open


def test_a_missing_segment_is_added_in_its_place(opened):
    source = " ".join(mark(n, "a") for n in range(4))
    sides = f"<seg-source>{source}</seg-source><target>{mark(1, 'x')} {mark(3, 'z')}</target>"
    text = opened(xliff_1(content=f"<source/>{sides}"))
    text.write(["w", None, "y", None], text.source.path)
    assert etree.parse(text.source.path).xpath("string(//target)") == "w x y z"


def test_translate_copies_what_is_protected_across_segments(write):
    sources = [
        'the cat sees <sm id="m" translate="no"/>the blue house',
        "the dog",
        'the red door<em startRef="m"/> sees the cat',
    ]
    content = "".join(f"<segment><source>{source}</source></segment>" for source in sources)
    done = cli("translate", FORMAT_3_MODEL, write("job.xlf", xliff_2(content=content))).out
    assert done.count("<target>") == 2
    assert '<target>le chat voit <sm id="m" translate="no"/>the blue house</target>' in done
    assert '<target>the red door<em startRef="m"/> voit le chat</target>' in done


def test_only_a_terms_status_decides_whether_it_is_used(write):
    def concept(source, *targets):
        terms = "".join(f"<termSec>{target}</termSec>" for target in targets)
        english = f'<langSec xml:lang="en"><termSec><term>{source}</term></termSec></langSec>'
        return f'<conceptEntry>{english}<langSec xml:lang="fr">{terms}</langSec></conceptEntry>'

    status = "<min:administrativeStatus>{}Term-admn-sts</min:administrativeStatus>".format
    first = "<term>a</term>" + status("deprecated"), "<term>b</term>" + status("admitted")
    second = "<term>c</term>", "<term>d</term>" + status("preferred")
    third = '<term>e</term><termNote type="usageNote">not obsolete</termNote>', "<term>f</term>"
    concepts = concept("x", *first) + concept("y", *second) + concept("z", *third)
    file = write("terms.tbx", f'<tbx xmlns:min="urn:min">{concepts}</tbx>')
    assert dict(read_tbx(TextFile(str(file)), ("en", "fr"))) == {"x": "b", "y": "d", "z": "e"}


def test_conllu_says_where_tokens_touch():
    layout = Conll(TextFile("-"), 1, 9, is_bio=False, is_conllu=True)
    labels = ["_", "NE=X", "NE=Y|SpaceAfter=No", "_", "_"]
    rows = layout.lines(["«", "a", "»", "a", "."], labels, " «a» a. ", None)[1:-1]
    assert [row.split("\t")[9] for row in rows] == [
        *("SpaceAfter=No", "NE=X|SpaceAfter=No", "NE=Y", "SpaceAfter=No", "_")
    ]
