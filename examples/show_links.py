"""Translate the lines of stdin with the Python API, and show each word's links as words.

python examples/show_links.py MODEL < FILE
"""

import sys

import fairseq_align

if __name__ == "__main__":
    model = fairseq_align.load(sys.argv[1])
    for translation in model.translate(line.strip() for line in sys.stdin):
        print(f"\n  {translation.source}\n  {translation.text}")
        for i, word in enumerate(translation.source_words):
            partners = [
                translation.target_words[j] for source, j in translation.links if source == i
            ]
            print(f"      {word:<10} -> {' '.join(partners) or '(nothing)'}")
