"""Samples of real PO catalogues, unchanged and with planted faults, for fitting and measuring."""

import subprocess
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import regex

from fairseq_align.files.reading import TextFile
from fairseq_align.formats.po import Po
from fairseq_align.formats.po_syntax import Entry, quoted
from fairseq_align.text.directives import MessageFormat
from fairseq_align.text.scripts import has_unspaced_words

RUN = 10  # good entries are sampled in runs, because neighbouring strings are often alike
_NUMBER = regex.compile(r"(?<![\w%$.{-])[0-9]+(?![\w$}])", regex.ASCII)
_HEADER = "Content-Type: text/plain; charset=UTF-8\nLanguage: {}\nPlural-Forms: {}\n"

# Returns the spoiled target of an entry, or None. It also gets the entries of the same catalogue.
Fault = Callable[[Entry, list[Entry], Random], str | None]


def debian_catalogues(folder: Path, packages: Mapping[str, str], languages: Iterable[str]) -> Path:
    """Return `folder`, after filling it with LANGUAGE/DOMAIN.po if it does not exist.

    Args:
        packages: for each gettext domain, the Debian package that ships its catalogues.
    """
    if folder.exists():
        return folder
    with TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", *packages.values()], cwd=scratch, check=True)
        for package in Path(scratch).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, scratch], check=True)
        for language in languages:
            (folder / language).mkdir(parents=True)
            for compiled in Path(scratch).glob(f"usr/share/locale/{language}/LC_MESSAGES/*.mo"):
                if compiled.stem in packages:
                    out = folder / language / f"{compiled.stem}.po"
                    subprocess.run(["msgunfmt", compiled, "-o", out], check=True)
    return folder


def first_half(text: str) -> str | None:
    """Return the first half of the words, or of the characters in a script without spaces."""
    parts = regex.findall(r"\S+\s*", text)
    if has_unspaced_words(text) or regex.search(r"[\p{Han}\p{Hiragana}]", text):
        parts = list(text.strip())
    return "".join(parts[: len(parts) // 2]).rstrip() or None


def _with_line_breaks(text: str, like: str) -> str:
    """Return `text` with the outer line breaks of `like`, so that these do not reveal the fault."""
    first, last = ("\n" if character == "\n" else "" for character in (like[0], like[-1]))
    return first + text.strip("\n") + last


def _swapped(entry: Entry, entries: list[Entry], random: Random) -> str | None:
    own, other = entry.targets[0].value, random.choice(entries).targets[0].value
    return _with_line_breaks(other, own) if other.strip() != own.strip() else None


def _halved(entry: Entry, entries: list[Entry], random: Random) -> str | None:
    half = first_half(entry.targets[0].value)
    return half and _with_line_breaks(half, entry.targets[0].value)


def _with_other_number(entry: Entry, entries: list[Entry], random: Random) -> str | None:
    target, shared = entry.targets[0].value, _NUMBER.findall(entry.singular)
    found = [match for match in _NUMBER.finditer(target) if match[0] in shared]
    if not found:
        return None
    match = random.choice(found)
    return f"{target[: match.start()]}{int(match[0]) + random.randint(1, 9)}{target[match.end() :]}"


def _without_placeholder(entry: Entry, entries: list[Entry], random: Random) -> str | None:
    target = entry.targets[0].value
    flags = tuple(flag for flag in entry.flags if flag.endswith("-format"))
    syntax = MessageFormat(flags).syntaxes(entry.singular)[0]
    found = [match for match in syntax.find(target) if syntax.arguments(match[0])]
    if not found:
        return None
    match = random.choice(found)
    return target[: match.start()] + target[match.end() :]


FAULTS: dict[str, Fault] = {
    "swapped": _swapped,
    "half": _halved,
    "number": _with_other_number,
    "placeholder": _without_placeholder,
}


def write_samples(folder: Path, work: Path, good: int, spoiled: int) -> dict[str, list[Path]]:
    """Write samples of the catalogues of one language, and return the PO files of each kind.

    The kinds are "good" and those of `FAULTS`. Fuzzy and untranslated entries are left out.

    Args:
        folder: is named after the language, and holds its catalogues.
        good: about how many unchanged entries to take, in equal parts from each catalogue.
        spoiled: the same for each kind of fault.
    """
    paths = sorted(folder.glob("*.po"))
    samples: dict[str, list[Path]] = {kind: [] for kind in ("good", *FAULTS)}
    for path in paths:
        random = Random(f"{folder.name}/{path.name}")
        catalogue = Po(TextFile(str(path)))._catalogue
        header = _HEADER.format(folder.name, catalogue.fields.get("Plural-Forms", ""))
        entries = [
            entry
            for entry in catalogue.messages
            if "fuzzy" not in entry.flags and all(field.value for field in entry.targets)
        ]
        runs = [entries[start : start + RUN] for start in range(0, len(entries), RUN)]
        runs = random.sample(runs, min(len(runs), max(good // (RUN * len(paths)), 1)))
        chosen = {"good": [entry for run in runs for entry in run]}
        for kind, fault in FAULTS.items():
            chosen[kind] = _spoil(entries, fault, spoiled // len(paths), random)
        for kind, sample in chosen.items():
            if sample:
                samples[kind].append(out := work / f"{folder.name}.{path.stem}.{kind}.po")
                _write_catalogue(out, header, sample)
    return samples


def _spoil(entries: list[Entry], fault: Fault, count: int, random: Random) -> list[Entry]:
    singular = [entry for entry in entries if entry.plural is None]
    spoiled: list[Entry] = []
    for entry in random.sample(singular, len(singular)):
        if len(spoiled) < count and (target := fault(entry, singular, random)):
            spoiled.append(replace(entry, targets=[entry.targets[0]._replace(value=target)]))
    return spoiled


def _write_catalogue(path: Path, header: str, entries: list[Entry]) -> None:
    lines = ['msgid ""', f"msgstr {quoted(header)}"]
    for number, entry in enumerate(entries):
        lines += ["", f"#, {', '.join(entry.flags)}", f'msgctxt "{number}"']
        lines.append(f"msgid {quoted(entry.singular)}")
        if entry.plural is None:
            lines.append(f"msgstr {quoted(entry.targets[0].value)}")
        else:
            lines.append(f"msgid_plural {quoted(entry.plural)}")
            lines += [f"msgstr[{n}] {quoted(form.value)}" for n, form in enumerate(entry.targets)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
