"""Write han_readings.tsv.gz, the Mandarin and Japanese readings of common Chinese characters.

UNIHAN is Unihan_Readings.txt of Unicode 15.1, which may be compressed. Debian 13 has it in the
package unicode-data. The readings are features of the encoder's classifier, so another version
changes the links of stored models.
"""

import gzip
import unicodedata
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator

import regex

from fairseq_align.files.reading import TextFile
from fairseq_align.text.sounds import READINGS_FILE, romanized

# A character is common if a standard of Japan, China or Korea gives it one of these.
COMMON = {"kJapaneseOn", "kTGHZ2013", "kXHC1983", "kHangul"}
NOTICE = "# Derived from the Unihan database 15.1, © Unicode, Inc. See https://www.unicode.org/license.txt\n"


def mandarin(fields: dict[str, str]) -> Iterator[str]:
    entries = " ".join(fields.get(name, "") for name in ("kMandarin", "kTGHZ2013", "kXHC1983"))
    plain = regex.sub(r"\p{M}", "", unicodedata.normalize("NFD", entries))
    yield from regex.findall("[a-z]+", plain)


def japanese(fields: dict[str, str]) -> Iterator[str]:
    for kana in fields.get("kJapanese", "").split():
        kana = regex.sub("[っッー]", "", kana)
        yield romanized(kana)
        # A native reading includes the word's ending. Names use the stem, or its form in -i.
        if regex.match(r"\p{Hiragana}{2}", kana):
            yield from (romanized(kana[:end]) for end in range(2, min(len(kana), 5)))
            yield regex.sub("(?<=[^aeiou])u$", "i", romanized(kana))
    yield from fields.get("kJapaneseKun", "").lower().split()


def main(unihan: str) -> None:
    characters: dict[str, dict[str, str]] = defaultdict(dict)
    for line in TextFile(unihan):
        if line.startswith("U+"):
            code, field, value = line.split("\t")
            characters[chr(int(code[2:], 16))][field] = value
    lines = [
        f"{character}\t{' '.join(sorted({*mandarin(fields), *japanese(fields)}))}\n"
        for character, fields in characters.items()
        if COMMON & fields.keys()
    ]
    READINGS_FILE.write_bytes(gzip.compress("".join([NOTICE, *lines]).encode(), mtime=0))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("unihan", metavar="UNIHAN")
    main(parser.parse_args().unihan)
