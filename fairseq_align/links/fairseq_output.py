"""Finding the links in what ``fairseq-generate --print-alignment`` prints."""

import re
from collections.abc import Iterable

from fairseq_align.errors import InputError
from fairseq_align.files.reading import TextFile

# The source, the reference, a hypothesis, its detokenized form, or its links. If stderr went to
# the same file, a progress bar may come first.
RESULT_LINE = re.compile(r"(?:.*\r)?([STHDA])-(\d{1,8})(?:\t(.*)|$)", re.ASCII)
# The marks of sentencepiece and of subword-nmt.
_SUBWORD_MARK = re.compile(r"(?:^| )▁|\S@@ ")
_NEEDS_REFERENCE = (
    "these are the links of the model's own translation, not of the reference translation. "
    "Run fairseq-generate with --score-reference"
)


def find_links(file: TextFile, lines: Iterable[tuple[int, str]]) -> list[tuple[int, int, str]]:
    """Return the sentence number, the line number and the text of each ``A-`` line, sorted.

    fairseq prints sentences in order of length, so the whole file has to be read first.

    Raises:
        InputError: if the links count subwords, or belong to the model's own translations.
    """
    found: dict[int, tuple[int, int, str]] = {}
    current: dict[str, str] = {}  # the lines of the sentence that is being read, by their letter
    current_number = None
    for line, text in lines:
        match = RESULT_LINE.match(text)
        if match is None:
            continue
        letter, number, content = match[1], int(match[2]), match[3] or ""
        if number != current_number or letter == "S":
            if number in found:
                raise file.error(line, f"sentence {number} comes twice. Give the output of one run")
            current_number, current = number, {}
        current[letter] = content.partition("\t")[2] if letter in "HD" else content
        if letter == "A" and number not in found:  # with --nbest, the first hypothesis is the best
            if fault := _fault(current):
                raise file.error(line, fault)
            found[number] = number, line, content
    if not found:
        raise InputError(f"{file} has no A- lines. Run fairseq-generate with --print-alignment")
    return sorted(found.values())


def _fault(sentence: dict[str, str]) -> str | None:
    """Return the reason why a sentence's links cannot be used, if there is one."""
    # fairseq writes an unknown word differently in a reference.
    reference = sentence.get("T", "").replace("<<unk>>", "<unk>").split()
    hypotheses = [sentence[letter].split() for letter in "HD" if letter in sentence]
    if hypotheses and reference not in hypotheses:
        return _NEEDS_REFERENCE
    if any(_SUBWORD_MARK.search(sentence.get(letter, "")) for letter in "STH"):
        return (
            "these links count subwords, not words. Run fairseq-generate with "
            "--remove-bpe sentencepiece, or with --remove-bpe for subwords that end in @@"
        )
    if "." in sentence["A"]:
        return "these are attention weights, not links. Use --print-alignment hard"
    return None
