"""Either all the training links reach the loss, or training stops and says why."""

import shutil
from contextlib import closing

import pytest
import torch
from fairseq import tasks
from support.commands import TINY_NETWORK, TRAINING, WITH_LINKS, fairseq, spawn
from support.networks import batch_of, build, parse, training_data
from support.paths import DATA, ENGLISH, FRENCH, GOLD, lines

from fairseq_align.errors import InputError
from fairseq_align.training.binarize import DatasetWriter


def links_of(dataset, index):
    return batch_of(dataset, [index])["alignments"].tolist()


def remove(folder, pattern):
    for path in folder.glob(pattern):
        path.unlink()


def replace_links(data, rows):
    remove(data, "train.align.*")
    with closing(DatasetWriter(data / "train.align.en-fr", 1000)) as writer:
        for row in rows:
            writer.add(row)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is missing.*prepare"),
        ([[0, 0]] * 19, "19 pairs but the text has 20.*pair 20"),
        ([[0, 0]] * 21, "21 pairs but the text has 20"),
        ([[0, 0]] * 6 + [[0, 0, 0, 900]] + [[]] * 13, "pair 7: link 0-900 is outside.*prepare"),
    ],
)
def test_lost_supervision_is_refused(data, rows, message):
    replace_links(data, rows)
    with pytest.raises(InputError, match=f"train.align.en-fr.*{message}"):
        training_data(build(data=data)[0])


def test_a_link_to_the_end_of_the_sentence_is_outside(data):
    end = len(training_data(build(data=data)[0])[0]["source"]) - 1
    replace_links(data, [[end - 1, 0]] + [[]] * 19)
    assert links_of(training_data(build(data=data)[0]), 0) == [[end - 1, 0]]
    replace_links(data, [[end, 0]] + [[]] * 19)
    with pytest.raises(InputError, match="pair 1:"):
        training_data(build(data=data)[0])


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--criterion label_smoothed_cross_entropy_with_alignment", "Add --load-alignments"),
        ("--criterion label_smoothed_cross_entropy --load-alignments", "Use --criterion"),
    ],
)
def test_links_and_the_criterion_need_each_other(flags, remedy):
    args = parse(flags)
    task = tasks.setup_task(args)
    task.build_criterion(args)
    task.load_dataset("valid")
    with pytest.raises(InputError, match=f"train.align.en-fr.*{remedy}"):
        training_data(task)


@pytest.mark.slow
def test_fairseq_train_stops_with_one_line(data):
    remove(data, "train.align.*")
    flags = (
        f"--user-dir fairseq_align --arch transformer_align {TINY_NETWORK} {WITH_LINKS} {TRAINING}"
    )
    result = spawn("fairseq-train", data, flags, "--no-save --max-update 1")
    assert result.refused("train.align.en-fr is missing")


def test_every_folder_of_several_is_checked_at_the_start(data):
    remove(data, "train.align.*")
    with pytest.raises(InputError, match=f"{data}/train.align.en-fr is missing"):
        training_data(build(data=f"{DATA}:{data}")[0])


def test_validation_needs_no_links(data):
    remove(data, "valid.align.*")
    task, model, criterion = build(data=data)
    task.load_dataset("valid")
    assert criterion(model, batch_of(task.dataset("valid")))[2]["alignment_loss"] == 0


def test_a_reversed_pair_finds_the_links_and_flips_them(data):
    expected = links_of(training_data(build("-s fr -t en", data=data)[0]), 3)
    remove(data, "train.align.fr-en.*")
    assert sorted(links_of(training_data(build("-s fr -t en", data=data)[0]), 3)) == expected


def test_a_truncated_source_loses_only_the_links_past_its_end():
    whole = links_of(training_data(build()[0]), 0)
    cut = links_of(training_data(build("--truncate-source --max-source-positions 4")[0]), 0)
    assert cut == [link for link in whole if link[0] < 3] != whole


@pytest.mark.parametrize(("flags", "repeats"), [("", 1), ("--upsample-primary 2", 2)])
def test_shards_bring_their_links(data, flags, repeats):
    expected = links_of(training_data(build(data=data)[0]), 5)
    for path in list(data.glob("train.*")):
        shutil.copy(path, data / path.name.replace("train", "train1"))
    replace_links(data, [[0, 1]] * 20)
    dataset = training_data(build(flags, data=data)[0])
    found = [links_of(dataset, index) for index in range(5, len(dataset), 20)]
    assert found == [[[0, 1]]] * repeats + [expected]
    remove(data, "train1.align.*")
    with pytest.raises(InputError, match="train1.align.en-fr is missing"):
        training_data(build(data=data)[0])


def test_batch_buckets_keep_links_on_their_tokens():
    def linked_tokens(flags):
        batch = batch_of(training_data(build(flags)[0]), [2])
        columns, rows = batch["alignments"].unbind(1)
        return torch.stack([batch["net_input"]["src_tokens"][0, columns], batch["target"][0, rows]])

    assert torch.equal(linked_tokens("--num-batch-buckets 1"), linked_tokens(""))


@pytest.mark.parametrize("impl", ["mmap", "raw", "lazy"])
def test_fairseq_preprocess_with_possible_links(tmp_path, write, impl):
    write("text.en", ENGLISH.read_bytes())
    write("text.fr", FRENCH.read_bytes())
    write("text.links", "0p0 1?1\n\n" + "\n".join(lines(GOLD)[2:]) + "\n")
    prefix, out = tmp_path / "text", tmp_path / "bin"
    flags = f"-s en -t fr --align-suffix links --dataset-impl {impl}"
    fairseq("preprocess", flags, "--trainpref", prefix, "--destdir", out)
    dataset = training_data(build(f"--dataset-impl {impl}", data=out)[0])
    assert [links_of(dataset, index) for index in (0, 1)] == [[[0, 0], [1, 1]], []]
    assert " ".join(f"{i}-{j}" for i, j in links_of(dataset, 2)) == lines(GOLD)[2]
