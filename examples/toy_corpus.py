"""Generate a small English-French corpus from a grammar, with the correct links of every pair.

python examples/toy_corpus.py FOLDER    writes {train,test}.{en,fr,gold}

Adjectives and object pronouns change places, "not" and "potato" take several words, and the
English "does" and the French "de" of "beaucoup de" have no partner.
"""

import random
import sys
from pathlib import Path
from typing import NamedTuple

# English, French, whether the French is feminine
BEINGS = [
    ("cat", "chat", False),
    ("dog", "chien", False),
    ("horse", "cheval", False),
    ("boy", "garçon", False),
    ("neighbour", "voisin", False),
    ("girl", "fille", True),
    ("woman", "femme", True),
    ("cow", "vache", True),
    ("mouse", "souris", True),
    ("queen", "reine", True),
]
THINGS = [
    ("book", "livre", False),
    ("garden", "jardin", False),
    ("boat", "bateau", False),
    ("railway", "chemin de fer", False),
    ("house", "maison", True),
    ("car", "voiture", True),
    ("door", "porte", True),
    ("flower", "fleur", True),
    ("potato", "pomme de terre", True),
]
FOODS = [("bread", "pain"), ("cheese", "fromage"), ("milk", "lait"), ("wine", "vin")]
# English, masculine, feminine
SIZES = [("small", "petit", "petite"), ("big", "grand", "grande"), ("pretty", "joli", "jolie")]
COLOURS = [
    ("blue", "bleu", "bleue"),
    ("green", "vert", "verte"),
    ("black", "noir", "noire"),
    ("white", "blanc", "blanche"),
    ("red", "rouge", "rouge"),
]
ARTICLES = [("the", "le", "la"), ("a", "un", "une"), ("this", "ce", "cette"), ("my", "mon", "ma")]
VERBS = [("see", "voit"), ("find", "trouve"), ("want", "veut"), ("draw", "dessine")]
PRONOUNS = [("him", "le"), ("her", "la"), ("them", "les"), ("us", "nous")]
ADVERBS = [("today", "aujourd'hui"), ("now", "maintenant"), ("here", "ici")]


class Pair(NamedTuple):
    english: str
    french: str
    links: list[tuple[int, int]]


# Words, each with a tag that its partners in the other language share. The tag "" means no partner.
Phrase = list[tuple[str, str]]


def noun_phrase(rng: random.Random, nouns: list[tuple[str, str, bool]], role: str) -> list[Phrase]:
    noun, nom, feminine = rng.choice(nouns)
    article = rng.choice(ARTICLES)
    before = [(article, f"{role} article")]
    after: list[tuple[tuple[str, str, str], str]] = []
    for place, adjectives, kind, chance in (
        (before, SIZES, "size", 0.3),
        (after, COLOURS, "colour", 0.5),
    ):
        adjective = rng.choice(adjectives)
        if rng.random() < chance:
            place.append((adjective, f"{role} {kind}"))
    english = [(forms[0], tag) for forms, tag in before + after] + [(noun, role)]
    left, right = ([(forms[1 + feminine], tag) for forms, tag in part] for part in (before, after))
    return [english, [*left, (nom, role), *right]]


def make_pair(rng: random.Random) -> Pair:
    english, french = noun_phrase(rng, BEINGS, "subject")
    verb, verbe = rng.choice(VERBS)
    negated = rng.random() < 0.3
    clitic: Phrase = []
    kind = rng.random()
    if kind < 0.2:
        pronoun, pronom = rng.choice(PRONOUNS)
        objects, clitic = [[(pronoun, "object")], []], [(pronom, "object")]
    elif kind < 0.35 and negated:
        food, aliment = rng.choice(FOODS)
        objects = [
            [("much", "amount"), (food, "object")],
            [("beaucoup", "amount"), ("de", ""), (aliment, "object")],
        ]
    else:
        objects = noun_phrase(rng, BEINGS + THINGS, "object")
    if negated:
        english += [("does", ""), ("not", "not"), (verb, "verb"), *objects[0]]
        french += [("ne", "not"), *clitic, (verbe, "verb"), ("pas", "not"), *objects[1]]
    else:
        english += [(f"{verb}s", "verb"), *objects[0]]
        french += [*clitic, (verbe, "verb"), *objects[1]]
    if rng.random() < 0.3:
        for side, adverb in zip((english, french), rng.choice(ADVERBS), strict=True):
            side.append((adverb, "adverb"))

    source, target = (
        [(word, tag) for words, tag in side for word in words.split()] for side in (english, french)
    )
    links = [
        (i, j) for i, (_, a) in enumerate(source) for j, (_, b) in enumerate(target) if a == b != ""
    ]
    return Pair(" ".join(word for word, _ in source), " ".join(word for word, _ in target), links)


def write_corpus(folder: Path, train: int = 3000, test: int = 200) -> None:
    """Write the training and test sets. No test pair occurs in the training set."""
    rng = random.Random(0)
    distinct: dict[str, Pair] = {}
    while len(distinct) < train + test:
        pair = make_pair(rng)
        distinct[pair.english] = pair
    pairs = list(distinct.values())
    rng.shuffle(pairs)
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in (("train", pairs[:train]), ("test", pairs[train:])):
        columns = {
            "en": [pair.english for pair in part],
            "fr": [pair.french for pair in part],
            "gold": [" ".join(f"{i}-{j}" for i, j in pair.links) for pair in part],
        }
        for suffix, lines in columns.items():
            (folder / f"{name}.{suffix}").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_corpus(Path(sys.argv[1]))
