"""The README's examples run, in their order, on a toy corpus and with tiny models."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.commands import TINY_NETWORK, cli, fairseq, program
from support.paths import ROOT, lines
from support.translators import save_translator
from toy_corpus import write_corpus

pytestmark = pytest.mark.slow

# Lines that install or test the package. CI does both, and checks the light distribution too.
SKIPPED = r"make |\. \.venv/|git clone |(uv |python3? -m )?pip install "

# Each pattern is replaced in every command and every block of Python, to make it quick.
OVERRIDES = {
    r"^fairseq-train .*": rf"\g<0> {TINY_NETWORK} --update-freq 1 --max-update 2 --num-workers 0",
    r"^fairseq-generate": r"\g<0> --num-workers 0",
    r"^fairseq-align train .*--from hf:.*": r"\g<0> -- --max-update 1",
    r"^fairseq-align train (?!.*--no-networks|.*--from).*": (
        r"\g<0> -- --encoder-embed-dim 32 --lr 1e-2 --warmup-updates 10 --max-tokens 200 "
        r"--dropout 0 --max-update 60"
    ),
}

# The files that the examples read. Those in COPIES are made from the toy corpus.
COPIES = {
    "train": ["corpus", "train"],
    "test": ["book", "test", "text"],
}
FILES = {
    "glossary.csv": "en,fr\ncat,matou\n",
    "memory.tmx": """<tmx version="1.4"><header srclang="en"/><body><tu>
        <tuv xml:lang="en"><seg>the cat sees a house</seg></tuv>
        <tuv xml:lang="fr"><seg>le chat voit une maison</seg></tuv>
        </tu></body></tmx>""",
}
# A local folder wins over a download, so these names get a tiny encoder.
ENCODERS = ["sentence-transformers/LaBSE"]


@pytest.fixture
def inputs(tmp_path, monkeypatch, encoder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(program("")), prepend=":")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    Path("examples").symlink_to(ROOT / "examples")
    write_corpus(Path("generated"), train=200, test=5)
    for origin, names in COPIES.items():
        for name in names:
            for suffix in ("en", "fr", "gold"):
                shutil.copy(f"generated/{origin}.{suffix}", f"{name}.{suffix}")
    for name, content in FILES.items():
        Path(name).write_text(content, encoding="utf-8")
    with open("entities.conll", "w", encoding="utf-8") as conll:
        for first, *others in map(str.split, lines("text.en")):
            print(f"{first} B-X", *(f"{word} O" for word in others), "", sep="\n", file=conll)
    for name in ENCODERS:
        shutil.copytree(encoder, name)
    (translator := Path("google-t5/t5-small")).mkdir(parents=True)
    save_translator(translator, "t5")
    training = cli("train --no-networks test.en test.fr --out labse --encoder", encoder)
    assert training.status == 0, training.err


def examples():
    """Yield the language and the code of each shell command and of each block of Python."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", readme, re.M | re.S):
        if language == "python":
            yield language, block
            continue
        for line in block.replace("\\\n", " ").splitlines():
            command = re.sub(r"(^|\s)#.*", "", line).strip()
            if command and not re.match(SKIPPED, command):
                yield language, command


def run_command(command):
    """Run our commands and fairseq's in this process, unless they need a shell."""
    name, *arguments = shlex.split(command)
    if re.search(r"\s[|<>&;]|[${*]", command) or not name.startswith("fairseq-"):
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", command], check=True)
    elif name == "fairseq-align":
        result = cli(shlex.join(arguments))
        assert result.status == 0, result.err
    else:
        fairseq(name.removeprefix("fairseq-"), shlex.join(arguments))


def test_every_example_runs(inputs):
    found, variables = list(examples()), {}
    assert {language for language, _ in found} == {"sh", "python"}
    for language, code in found:
        for pattern, replacement in OVERRIDES.items():
            code = re.sub(pattern, replacement, code)
        print(code)  # so that pytest's report shows which one failed
        if language == "python":
            exec(code, variables)
        else:
            run_command(code)
