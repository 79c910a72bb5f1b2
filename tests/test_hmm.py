"""The HMM: its sums against brute force, what it learns, and its file."""

from itertools import product

import numpy as np
import pytest
from support.paths import lines
from toy_corpus import write_corpus

from fairseq_align import InputError
from fairseq_align.aligners.hmm import training
from fairseq_align.aligners.hmm.lattice import JUMPS, KINDS, REACH, posteriors
from fairseq_align.aligners.hmm.model import Hmm
from fairseq_align.aligners.hmm.pair_table import PairTable
from fairseq_align.aligners.hmm.spelling import spell
from fairseq_align.aligners.hmm.training import Trainer

KIND_OF_JUMP = np.clip(np.arange(-REACH, REACH + 1), -2, 2) + 2


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_corpus(folder, train=500, test=1)
    sides = (map(str.split, lines(folder / name)) for name in ("train.en", "train.fr"))
    return list(zip(*sides, strict=True))


def trained(pairs, parent=None):
    trainer = Trainer(pairs, parent)
    trainer.train()
    return trainer


@pytest.fixture(scope="module")
def model(pairs):
    return trained(pairs).model


def partners(model, source, target):
    """For each target word, the source word that both directions favour."""
    (found,) = model.matrices([(source.split(), target.split())])
    return found.mean(0).argmax(0).tolist()


@pytest.mark.parametrize(("steps", "size"), [(1, 1), (4, 3), (3, 13)])  # 13 allows far jumps
def test_posteriors_are_the_sums_over_every_path(steps, size):
    random = np.random.default_rng(0)
    shapes = (steps, size), JUMPS, (size, KINDS), (steps, KINDS)
    odds, jumps, leaving, arriving = (random.random(s, np.float32) * 0.2 + 0.01 for s in shapes)

    def slot(start, end):
        return np.clip(end - start, -REACH, REACH) + REACH

    def bent(step, start, end):
        kind = KIND_OF_JUMP[slot(start, end)]
        return jumps[slot(start, end)] * leaving[start, kind] * arriving[step, kind]

    links, seen, by_step, total = np.zeros((steps, size)), np.zeros(JUMPS), np.zeros(shapes[3]), 0
    for first, *rest in product(
        product(range(size), (True, False)), *[range(-1, size)] * (steps - 1)
    ):
        at, is_linked = first
        weight = jumps[slot(-1, at)] * (odds[0, at] if is_linked else 0.01)
        made, jumped = [(0, at)] * is_linked, []
        for step, to in enumerate(rest, 1):
            if to < 0:
                weight *= 0.01
                continue
            weight *= odds[step, to] * bent(step, at, to)
            weight /= sum(bent(step, at, end) for end in range(size))
            made.append((step, to))
            jumped.append((step, slot(at, to)))
            at = to
        weight = float(weight * jumps[slot(at, size)])
        total += weight
        for link in made:
            links[link] += weight
        for step, jump in jumped:
            seen[jump] += weight
            by_step[step, KIND_OF_JUMP[jump]] += weight

    counted, *kinds = (np.zeros(shape, np.float32) for shape in shapes[1:])
    found = posteriors(odds, jumps, (leaving, arriving), counted, tuple(kinds))
    assert found == pytest.approx(links / total, abs=1e-5)
    assert counted == pytest.approx(seen / total, abs=1e-5)
    assert kinds[1] == pytest.approx(by_step / total, abs=1e-5)
    assert kinds[0].sum(0) == pytest.approx(kinds[1].sum(0), abs=1e-5)


def test_the_table_sums_repeated_keys_as_it_grows():
    table, keys = PairTable(), np.arange(500) << 32
    for count in (10, 500, 100):
        table.add(keys[:count], np.tile([1.0, 0.5], (count, 1)))
    found = dict(zip(*(part.tolist() for part in table.items(least=2)), strict=True))
    assert found == {n << 32: [3, 1.5] if n < 10 else [2, 1] for n in range(100)}


def test_spelling_ignores_case_accents_and_edges_but_not_vowel_signs():
    same = spell(["Élève,", "e\u0301le\u0300ve", "eleve", "«ELEVE»"])
    assert (same == same[0]).all()
    assert not np.array_equal(*spell(["कि", "का"])) and not np.array_equal(*spell(["が", "か"]))


def test_new_pairs_get_the_grammars_order(model):
    assert partners(model, "the blue house", "la maison bleue") == [0, 2, 1]


def test_unseen_names_are_found_by_their_spelling(model):
    assert partners(model, "Kowalczyk Zimbabwe", "Zimbabwé Kowalczyk") == [1, 0]


def test_any_word_order_is_learned(pairs):
    backwards = trained([(source[::-1], target) for source, target in pairs]).model
    assert partners(backwards, "house a sees cat the", "le chat voit une maison") == [4, 3, 2, 1, 0]


def test_a_long_pair_keeps_to_its_diagonal(model, pairs):
    source, target = ([word for pair in pairs[:60] for word in pair[side]] for side in (0, 1))
    owners = [[n for n, pair in enumerate(pairs[:60]) for _ in pair[side]] for side in (0, 1)]
    (found,) = model.matrices([(source, target)])
    links = np.argwhere(found.mean(0) > 0.5)
    assert len(links) > 0.7 * len(source)
    assert np.mean([owners[0][i] == owners[1][j] for i, j in links]) > 0.9


def test_a_pair_is_labelled_without_its_own_counts(pairs):
    lone = ["xq", "zv", "wk"], ["jj", "yy", "gg"]
    trainer = trained([*pairs, lone])
    *_, labelled = trainer.matrices()
    (own,), (unseen,) = (trainer.model.matrices([p]) for p in (lone, (list("123"), list("456"))))
    assert abs(labelled - unseen).sum() < abs(own - unseen).sum() / 2


def test_a_saved_model_does_not_vouch_for_a_bad_pair_that_it_counted(pairs, model):
    bad = ["the", "xq", "zv", "4821"], ["jj", "yy"]
    counted = trained([*pairs, bad]).model
    batch = [pairs[7], bad, ([], ["jj"]), pairs[3]]
    careless, careful, unseen = (
        [odds for _, odds in each.matrices_and_odds(batch)]
        for each in (counted, counted.without_own_counts(), model)
    )
    assert careless[1][1:3].max() > 10 * unseen[1][1:3].max()
    assert careful[1][1:3] == pytest.approx(unseen[1][1:3], rel=0.1)
    assert careful[0].max(0) == pytest.approx(careless[0].max(0), rel=0.2)
    (alone,) = counted.without_own_counts().matrices([bad])
    assert np.array_equal(alone, counted.without_own_counts().matrices(batch)[1])


@pytest.mark.parametrize(
    ("source", "target"),
    [("hound zebra", "cabot zèbre"), ("hound Kowalczyk", "cabot Kowalczyk")],
    ids=["an unknown word", "a link that was never counted"],
)
def test_a_new_pair_keeps_the_counts_of_other_pairs(pairs, source, target):
    more = [(["hound"], ["cabot"]), (["Kowalczyk"], ["il"]), (["he"], ["Kowalczyk"])]
    model = trained([*pairs, *more]).model
    batch = [(source.split(), target.split())]
    assert np.array_equal(model.without_own_counts().matrices(batch), model.matrices(batch))


def test_batches_and_threads_change_nothing(model, pairs, monkeypatch):
    monkeypatch.setattr(training, "_BATCH_CELLS", 2000)
    monkeypatch.delenv("OMP_NUM_THREADS")
    (one,), (other,) = (m.matrices(pairs[:1]) for m in (model, trained(pairs).model))
    assert one == pytest.approx(other, abs=1e-3)


def test_samples_give_the_same_model_on_any_number_of_cores(pairs, monkeypatch):
    monkeypatch.setattr(training, "_BATCH_CELLS", 200)
    found = []
    for cores in (1, 3):
        monkeypatch.setattr("fairseq_align.runtime.streaming.cores", lambda n=cores: n)
        found.append(trained(pairs).model)
    assert np.array_equal(found[0].counts, found[1].counts)
    assert partners(found[0], "the blue house", "la maison bleue") == [0, 2, 1]


def test_training_goes_on_from_a_parent(model):
    more = [
        (["hound", "naps"], ["roupille", "cabot"]),
        (["hound"], ["cabot"]),
        (["naps"], ["roupille"]),
    ] * 10
    child = trained(more, model).model
    assert partners(child, "the blue house", "la maison bleue") == [0, 2, 1]
    assert partners(child, "hound naps", "roupille cabot") == [1, 0]


def test_the_file_keeps_the_model_and_none_of_its_words(model, pairs, tmp_path):
    model.save(tmp_path / "hmm.npz")
    assert np.array_equal(
        Hmm.load(tmp_path / "hmm.npz").matrices(pairs)[0], model.matrices(pairs)[0]
    )
    assert not any(b"maison" in array.tobytes() for array in np.load(tmp_path / "hmm.npz").values())


@pytest.mark.parametrize(
    "change",
    [
        {"jumps": np.ones((2, 3), np.float32)},
        {"pairs": np.array([1 << 60]), "counts": np.ones((1, 2), np.float32)},
        {"hashes": np.array([print], object)},
        {"unknown": np.ones(1)},
    ],
)
def test_a_file_that_does_not_fit_is_refused(model, tmp_path, change):
    model.save(tmp_path / "hmm.npz")
    np.savez(tmp_path / "bad.npz", **{**np.load(tmp_path / "hmm.npz"), **change})
    with pytest.raises(InputError, match="bad.npz is damaged"):
        Hmm.load(tmp_path / "bad.npz")


def test_a_full_table_forgets_its_least_likely_pairs(monkeypatch):
    monkeypatch.setattr("fairseq_align.aligners.hmm.pair_table._MOST_PAIRS", 50)
    table, keys = PairTable(), np.random.default_rng(0).permutation(1000)
    for some in np.split(keys, 100):
        table.add(some, np.stack([some + 1, some], axis=1))
    kept, counts = table.items()
    assert sorted(kept) == list(range(950, 1000)) and (counts[:, 1] == kept).all()
    assert len(table.keys) < 150


def test_a_trainers_files_have_no_names(pairs, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    trainer = Trainer(pairs)
    trainer.train()
    assert len(list(trainer.matrices())) == len(pairs) and not any(tmp_path.iterdir())
