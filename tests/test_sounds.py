"""Matching romanized names to Chinese characters, kana and Hangul."""

import numpy as np
import pytest

from fairseq_align.text.sounds import sound_features


def spelled(word, others):
    """Return the words of `others` that spell all of `word` together."""
    others = others.split()
    shares = sound_features([word], others)[0, 0]
    return " ".join(other for other, share in zip(others, shares, strict=True) if share == 1)


@pytest.mark.parametrize(
    ("word", "others", "expected"),
    [
        ("Hongan-ji", "西 の 本願 寺 へ", "本願 寺"),  # across words
        ("Kiyomizudera", "清水 寺 の 庭", "清水 寺"),  # "tera" becomes "dera"
        ("bussetsu", "仏説 と 仏像", "仏説"),  # "butsu" loses its ending
        ("Tōkyō", "とうきょう から 京都", "とうきょう"),  # long vowels
        ("Shimbashi", "新橋 駅", "新橋"),
        ("matcha", "まっちゃ を", "まっちゃ"),
        ("Qinghai", "青海 省 的 海", "青海"),
        ("Chongqing", "重慶 市", "重慶"),  # the rarer reading, in traditional characters
        ("Busan", "부산 에서", "부산"),
        ("harbour", "新橋 駅", ""),
    ],
)
def test_a_name_matches_the_characters_that_it_spells(word, others, expected):
    assert spelled(word, others) == expected


def test_a_longer_match_is_surer():
    (_, sureness) = sound_features(["Li", "Zhejiang"], ["李", "浙江"])
    assert 0 < sureness[0, 0] < sureness[1, 1]


def test_the_order_of_the_sides_does_not_matter():
    latin, japanese = ["in", "Osaka", "1998", ""], ["大阪", "で", "\ud800", "ゃ"]
    found = sound_features(latin, japanese)
    assert found[0, 1, 0] == 1
    assert np.array_equal(found, sound_features(japanese, latin).swapaxes(1, 2))


def test_other_scripts_have_no_match():
    assert not sound_features(["Moskva", "Paris"], ["Москва", "Paris"]).any()
