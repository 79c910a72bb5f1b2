"""examples/paper/fetch.py, against a local server with small archives like the real ones."""

import io
import subprocess
import sys
import tarfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from support.paths import ROOT, lines

pytestmark = pytest.mark.slow


def numbered(word):
    return "".join(f"{word} {n} .\n" for n in range(20))


def tagged(*sentences):
    return "".join(f"<s snum={n:04}> {text}  </s>\n" for n, text in enumerate(sentences, 1))


def workshop(name, first, second, tests, letter="A"):
    trial = {f"trial/trial.{first}": tagged("Oui !"), f"trial/trial.{second}": tagged("Yes !")}
    test = {f"test/{part}.{first}": tagged(f"{letter} {part}") for part in tests}
    test |= {f"test/{part}.{second}": tagged(f"{part} E") for part in tests}
    links = "".join(f"{n} 1 2 S\n{n} 2 1 P\n" for n in range(1, len(tests) + 1))
    parts = {
        "trial": {**trial, "trial/trial.wa": "1001 1 1 S\n1001 2 0 S\n"},
        "test": {**test, "answers/test.wa.nonullalign": links},
    }
    return {
        f"{name}.{part}.tar.gz": {f"{name}/{file}": text for file, text in files.items()}
        for part, files in parts.items()
    }


ARCHIVES = {
    **workshop("English-French", "e", "f", ["test"], "É"),
    **workshop("Romanian-English", "r", "e", [f"test.{n}" for n in range(1, 11)]),
    "English-French.training.tar.gz": {
        "English-French/training/a.e": numbered("House") + "Oui !\n\n",
        "English-French/training/a.f": numbered("Député") + "Yes !\nseul\n",
    },
    "Romanian-English.training.tar.gz": {
        "Romanian-English/FilePairs.training": "x.r x.e\n",
        "Romanian-English/training/x.r": numbered("în"),
        "Romanian-English/training/x.e": numbered("in"),
    },
    "training-parallel-ep-v8.tgz": {
        "training-parallel-ep-v8/europarl-v8.ro-en.ro": "Şedinţa, azi.\n".encode(),
        "training-parallel-ep-v8/europarl-v8.ro-en.en": "Today's sitting.\n",
    },
    "de-en.tgz": {
        "europarl-v7.de-en.de": (numbered("Grüße") + "Schön, ja.\n").encode(),
        "europarl-v7.de-en.en": numbered("Greetings") + "Fine, yes.\n",
    },
    "DeEnGoldAlignment.tar.gz": {
        "DeEn/de": "Schön , ja . \n\n",
        "DeEn/en": "Fine , yes . \n\n",
        "DeEn/alignmentDeEn.talp": "1-1 3p3\n\n",
    },
}


@pytest.fixture
def fetch(tmp_path):
    (served := tmp_path / "served").mkdir()
    for name, files in ARCHIVES.items():
        with tarfile.open(served / name, "w:gz") as archive:
            for path, text in files.items():
                content = text if isinstance(text, bytes) else text.encode("latin-1")
                member = tarfile.TarInfo(path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        script = [sys.executable, ROOT / "examples/paper/fetch.py", tmp_path / "out"]
        script += ["--mirror", f"http://127.0.0.1:{server.server_port}"]
        yield lambda *flags: subprocess.run([*script, *flags], capture_output=True, text=True)
        server.shutdown()


def text(folder, *languages):
    sides = ([*lines(folder / f"train.{n}"), *lines(folder / f"valid.{n}")] for n in languages)
    return set(zip(*sides, strict=True))


def test_all_three_pairs_are_prepared_once_the_german_terms_are_accepted(fetch, tmp_path):
    out, first = tmp_path / "out", fetch()
    assert first.returncode == 1 and "accept its terms" in first.stderr
    assert text(out / "en-fr", "en", "fr") == {(f"house {n} .", f"député {n} .") for n in range(20)}
    assert [lines(out / f"en-fr/{name}") for name in ("test.en", "test.gold", "dev.gold")] == [
        ["é test"],
        ["0-1 1p0"],
        ["0-0"],
    ]
    assert ("şedinţa , azi .", "today 's sitting .") in text(out / "ro-en", "ro", "en")
    assert lines(out / "ro-en/test.en") == [f"test.{n} e" for n in range(1, 11)]

    (tmp_path / "served/DeEnGoldAlignment.tar.gz").rename(
        out / "downloads/DeEnGoldAlignment.tar.gz"
    )
    second = fetch()
    assert second.returncode == 0 and second.stderr.count("Fetching") == 1
    assert len(text(out / "de-en", "de", "en")) == 20  # without the test pair
    assert lines(out / "de-en/test.gold") == ["0-0 2p2"]


def test_a_missing_archive_is_named_and_leaves_no_half_folder(fetch, tmp_path):
    (tmp_path / "served/English-French.test.tar.gz").rename(tmp_path / "aside")
    failed = fetch("en-fr")
    assert failed.returncode == 1 and "cannot fetch" in failed.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["downloads"]
    (tmp_path / "aside").rename(tmp_path / "served/English-French.test.tar.gz")
    assert fetch("en-fr", "--pairs", "5").returncode == 0
    assert len(lines(tmp_path / "out/en-fr/train.en")) == 5
