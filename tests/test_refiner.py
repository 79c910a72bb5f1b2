"""``--alignment-refiner``, and adding links to an existing translator."""

import json
import shutil

import pytest
import torch
from fairseq import tasks
from fairseq.models.transformer_align import TransformerAlignModel as StockModel
from support.commands import TINY_NETWORK, TRAINING, WITH_LINKS, cli, fairseq, printed
from support.networks import batch_of, build, training_data
from support.paths import DATA, ENGLISH, FORMAT_3_MODEL, FRENCH, GOLD

from fairseq_align.errors import UsageError
from fairseq_align.generation.extraction import read_attention
from fairseq_align.links.choice import HeadChoice
from fairseq_align.text.word_marks import WordMarks

pytestmark = pytest.mark.slow

SPECIAL = ["<s>", "<pad>", "</s>", "<unk>"]
OURS = "--alignment-refiner --alignment-readout input --alignment-null"


@pytest.mark.parametrize(
    ("pieces", "joined"),
    [
        (["▁the", "▁ho", "use", "▁."], [False, True, False]),
        (["the", "ho@@", "use", "."], [False, True, False]),
        (["the", "ho", "use", "."], [False, False, False]),
    ],
)
def test_words_are_found_by_either_kind_of_mark(pieces, joined):
    marks = WordMarks.of(SPECIAL + pieces)
    assert [marks.continues[n] and marks.follows[n + 1] for n in (4, 5, 6)] == joined
    assert not marks.follows[2] and not marks.continues[1]


def with_random_refiner(flags):
    """Build a model, and add noise to its refiner, whose zero weights could hide a fault."""
    task, model, criterion = build(flags)
    for weight in model.refiner.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return task, model.eval(), criterion


@pytest.mark.parametrize(
    "flags", [OURS, "--alignment-refiner --left-pad-source False --left-pad-target"]
)
def test_a_pair_is_refined_alike_whatever_its_batch(flags):
    task, model, _ = with_random_refiner(flags)
    dataset = training_data(task)
    batch = batch_of(dataset, range(12))
    together = model(**batch["net_input"])[1]["log_attn"].exp()
    assert batch["target"].eq(1).any() and batch["net_input"]["src_tokens"].eq(1).any()
    for row, pair in enumerate(batch["id"].tolist()):
        source, target = dataset[pair]["source"], dataset[pair]["target"]
        (alone,) = read_attention([model], source[None], [target[:-1]])
        rows, columns = batch["target"][row].ne(1), batch["net_input"]["src_tokens"][row].ne(1)
        found = together[row][rows][:-1, columns]
        torch.testing.assert_close(found, torch.from_numpy(alone), atol=1e-5, rtol=1e-4)


def test_the_head_is_supervised_as_well_and_can_still_be_read():
    task, model, criterion = with_random_refiner(f"{OURS} --alignment-lambda 1")
    batch = batch_of(training_data(task))
    loss, _, log = criterion(model, batch)
    refiner, model.refiner = model.refiner, None
    head_alone = criterion(model, batch)[2]["alignment_loss"]
    pair = batch["net_input"]["src_tokens"][:1], [batch["target"][0, :3]]
    plain = read_attention([model], *pair)[0]
    model.refiner = refiner
    assert loss.item() == pytest.approx(float(log["loss"] + log["alignment_loss"] + head_alone))
    named = read_attention([model], *pair, choice=HeadChoice(model.alignment_layer, (0,)))[0]
    assert named == pytest.approx(plain, abs=1e-6)
    assert read_attention([model], *pair)[0] != pytest.approx(plain, abs=0.01)


def test_a_batch_without_links_still_reaches_every_weight():
    task, model, criterion = build(OURS)
    batch = batch_of(training_data(task))
    del batch["alignments"]
    criterion(model, batch)[0].backward()
    assert all(weight.grad is not None for weight in model.refiner.parameters())


@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16])
def test_half_precision_gives_finite_gradients(precision):
    task, model, criterion = with_random_refiner(OURS)
    criterion(model.to(precision), batch_of(training_data(task), [0, 1]))[0].div(100).backward()
    assert all(weight.grad.isfinite().all() for weight in model.refiner.parameters())


@pytest.fixture(scope="module")
def translator(tmp_path_factory):
    folder = tmp_path_factory.mktemp("translator")
    network = f"--arch transformer {TINY_NETWORK} --activation-fn gelu {TRAINING}"
    fairseq("train", DATA, network, "--max-update 2 --no-epoch-checkpoints --save-dir", folder)
    return folder / "checkpoint_last.pt"


def test_a_frozen_translator_learns_links_and_translates_as_before(translator, tmp_path, write):
    flags = f"--arch transformer_align_from_pretrained {OURS} --freeze-translator {WITH_LINKS}"
    flags += f" {TRAINING} --lr 1e-2 --max-update 30 --save-interval 30 --validate-interval 30"
    fairseq("train", DATA, flags, "--finetune-from-model", translator, "--save-dir", tmp_path)
    linker = tmp_path / "checkpoint_last.pt"
    before, after = (
        printed(fairseq("generate", DATA, "--max-len-b 4 --beam 2 --path", path))
        for path in (translator, linker)
    )
    assert [s["H"] for s in before] == [s["H"] for s in after]
    weights = torch.load(linker)["model"]
    for name, weight in torch.load(translator)["model"].items():
        is_copy = name.startswith("encoder.layers") and name.count(".") == 3  # for the fused path
        assert is_copy or "_float_tensor" in name or torch.equal(weight, weights[name]), name
    links = write("links", cli("align", linker, ENGLISH, FRENCH).out)
    assert json.loads(cli("score --json", links, GOLD).out)["aer"] < 20


def test_freezing_needs_a_refiner():
    with pytest.raises(UsageError, match="Add --alignment-refiner"):
        build("--freeze-translator")


def test_fine_tuning_refuses_another_shape_of_the_same_size(translator, tmp_path):
    flags = f"--arch transformer_align {TINY_NETWORK} --activation-fn gelu {WITH_LINKS} {TRAINING}"
    flags += " --decoder-attention-heads 4 --max-update 1 --finetune-from-model"
    with pytest.raises(UsageError, match="--decoder-attention-heads 2, and this network 4"):
        fairseq("train", DATA, flags, translator, "--save-dir", tmp_path)


@pytest.mark.parametrize("from_stock", [False, True])
def test_fine_tuning_refuses_another_dictionary(from_stock, translator, data, tmp_path):
    first, second, *rest = (data / "dict.fr.txt").read_text().splitlines(keepends=True)
    (data / "dict.fr.txt").write_text("".join([second, first, *rest]))
    state = torch.load(translator)
    if from_stock:
        state["task_state"] = {}
    else:
        state["cfg"]["task"]["data"] = "gone"
    torch.save(state, parent := tmp_path / "parent.pt")
    flags = f"--arch transformer_align_from_pretrained {WITH_LINKS} {TRAINING} --max-update 1"
    with pytest.raises(UsageError, match="target dictionary differs"):
        fairseq("train", data, flags, "--finetune-from-model", parent, "--save-dir", tmp_path)


@pytest.mark.parametrize("names", [("dict.en.txt", "dict.fr.txt"), ("dict.txt",)])
def test_fine_tuning_needs_the_dictionaries_of_a_stock_checkpoint(names, translator, tmp_path):
    state = torch.load(translator)
    state["task_state"], state["cfg"]["task"]["data"] = {}, "gone"
    torch.save(state, parent := tmp_path / "parent.pt")
    flags = f"--arch transformer_align_from_pretrained {WITH_LINKS} {TRAINING} --max-update 1"
    command = "train", DATA, flags, "--finetune-from-model", parent, "--save-dir", tmp_path / "out"
    with pytest.raises(UsageError, match="Copy the dictionaries that it was trained with"):
        fairseq(*command)
    for name in names:
        shutil.copy(DATA / "dict.en.txt", tmp_path / name)
    fairseq(*command)
    assert (tmp_path / "out/checkpoint_last.pt").exists()


def test_a_folders_translator_loads_in_stock_and_exports(tmp_path):
    state = torch.load(FORMAT_3_MODEL / "forward.pt")
    args = state["cfg"]["model"]
    args.data = str(FORMAT_3_MODEL)
    StockModel.build_model(args, tasks.setup_task(args)).load_state_dict(state["model"])
    assert cli("export", FORMAT_3_MODEL, "--out", tmp_path / "fast").status == 0
    before, after = (
        cli("align --network-only --format jsonl", model, ENGLISH, FRENCH).lines
        for model in (FORMAT_3_MODEL, tmp_path / "fast")
    )
    assert before == after
