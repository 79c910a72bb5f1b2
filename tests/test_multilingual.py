"""Tasks that add language tokens. Links must count the text alone."""

import shutil
from argparse import Namespace

import pytest
import torch
from fairseq import options, tasks
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.models.transformer import TransformerModel
from fairseq.tasks.translation import TranslationTask as StockTask
from support.commands import TINY_NETWORK, TRAINING, WITH_LINKS, cli, fairseq, printed, words
from support.networks import build, training_data
from support.paths import DATA, ENGLISH, FRENCH, GOLD, lines

from fairseq_align import patches
from fairseq_align.errors import UsageError

pytestmark = pytest.mark.slow

MULTILINGUAL = "--task translation_multi_simple_epoch --lang-pairs en-fr,fr-en"
TASKS = {
    "both tokens": f"{MULTILINGUAL} --encoder-langtok src --decoder-langtok",
    "source token": f"{MULTILINGUAL} --encoder-langtok tgt",
    "mBART": "--task translation_from_pretrained_bart --langs en,fr -s en -t fr",
    "mBART with <s>": "--task translation_from_pretrained_bart --langs en,fr -s en -t fr "
    "--prepend-bos",
}
NETWORK = (
    f"--arch transformer_align {TINY_NETWORK} {WITH_LINKS} {TRAINING} --share-all-embeddings "
    "--alignment-readout input --alignment-null --alignment-refiner --alignment-lambda 1"
)


def set_up(*flags):
    patches.install()
    parser = options.get_training_parser()
    args = options.parse_args_and_arch(parser, words([DATA, NETWORK, *flags]))
    cfg = convert_namespace_to_omegaconf(args)
    task = tasks.setup_task(cfg.task)
    return task, task.build_criterion(cfg.criterion)


def linked_tokens(dataset):
    batch = dataset.collater([dataset[n] for n in range(len(dataset))])
    columns, rows = batch["alignments"].unbind(1)
    sources = batch["net_input"]["src_tokens"][rows // batch["target"].size(1), columns]
    return sorted(zip(sources.tolist(), batch["target"].flatten()[rows].tolist(), strict=True))


@pytest.mark.parametrize("name", TASKS)
def test_batches_link_the_same_tokens_as_without_language_tokens(name):
    expected = linked_tokens(training_data(build()[0]))
    if MULTILINGUAL in TASKS[name]:
        expected = sorted(expected + [pair[::-1] for pair in expected])
    assert linked_tokens(training_data(set_up(TASKS[name])[0])) == expected


@pytest.mark.parametrize("name", ["both tokens", "mBART with <s>"])
def test_language_tokens_are_not_taught_to_be_null(name):
    def loss(task, criterion):
        dataset = training_data(task)
        batch = dataset.collater([dataset[n] for n in range(len(dataset))])
        shape = *batch["target"].shape, batch["net_input"]["src_tokens"].size(1)
        output = None, {"log_attn": -torch.ones(shape)}
        return criterion.compute_alignment_loss(batch, output, null=True).item()

    text = [loss(*set_up(flags)) for flags in ("-s en -t fr", "-s fr -t en")]
    expected = sum(text) if MULTILINGUAL in TASKS[name] else text[0]
    assert loss(*set_up(TASKS[name])) == pytest.approx(expected)


@pytest.fixture(scope="module", params=["both tokens", "mBART with <s>"])
def trained(request, tmp_path_factory):
    folder, task = tmp_path_factory.mktemp("multilingual"), TASKS[request.param]
    flags = "--lr 1e-2 --max-update 25 --save-interval 25 --validate-interval 25 --save-dir"
    fairseq("train", DATA, NETWORK, task, flags, folder)
    return folder / "checkpoint_last.pt", f"{task} -s en -t fr"


def test_align_gives_the_links_that_were_taught(trained, write):
    links = cli("align", trained[0], ENGLISH, FRENCH, "--direction forward").out
    assert float(cli("score", write("links", links), GOLD).out.split()[1]) < 20


def test_printed_links_count_the_printed_words(trained):
    checkpoint, task = trained
    flags = "--print-alignment --remove-bpe sentencepiece --score-reference --path"
    found = printed(fairseq("generate", DATA, task, flags, checkpoint))
    aligned = cli("align", checkpoint, ENGLISH, FRENCH, "--direction forward").lines
    for sentence, links, source in zip(found, aligned, lines(ENGLISH), strict=True):
        shift = len(sentence["S"][0].split()) - len(source.split())
        assert shift == (MULTILINGUAL in task)  # fairseq prints __en__ and __fr__ as words here
        pairs = (link.split("-") for link in links.split())
        assert sentence["A"][0].split() == [f"{int(i) + shift}-{int(j) + shift}" for i, j in pairs]


@pytest.mark.usefixtures("untrained_models_translate")
def test_translate_says_what_fairseq_generate_does(trained):
    checkpoint, task = trained
    flags = "--print-alignment --remove-bpe sentencepiece --beam 1 --max-len-b 8 --path"
    found = printed(fairseq("generate", DATA, task, flags, checkpoint))
    translated = cli("translate", checkpoint, ENGLISH, "--beam 1").lines
    for sentence, line in zip(found, translated, strict=True):
        assert line.startswith(sentence["H"][0]) and "__" not in line and "[" not in line
        limits = [len(sentence[kind][0].split()) for kind in "SH"]
        for link in sentence["A"][0].split():
            assert all(int(n) < limit for n, limit in zip(link.split("-"), limits, strict=True))


def test_the_hub_scores_with_the_language_tokens(trained):
    checkpoint = trained[0]
    hub = TransformerModel.from_pretrained(
        checkpoint.parent, checkpoint.name, str(DATA), bpe="sentencepiece", source_lang="en",
        target_lang="fr", sentencepiece_model=str(DATA / "sentencepiece.bpe.model"),
    ).eval()  # fmt: skip
    found = hub.score(lines(ENGLISH)[0], targets=lines(FRENCH)[0], print_alignment=True)
    aligned = cli("align", checkpoint, ENGLISH, FRENCH, "--direction forward").lines[0]
    assert " ".join(f"{i}-{j}" for i, j in found["alignment"]) == aligned


def test_a_multilingual_checkpoint_takes_its_direction_from_flags_or_files(trained, tmp_path):
    checkpoint, task = trained
    if MULTILINGUAL not in task:
        named = "--source-lang de --target-lang fr"
        assert cli("align", checkpoint, ENGLISH, FRENCH, named).refused("de-fr", status=2)
        return
    state = torch.load(checkpoint)
    state["cfg"]["task"].langs = ["en", "fr"]
    state["cfg"]["task"].lang_pairs = ["en-fr", "fr-en", "en-en"]
    torch.save(state, many := tmp_path / "many.pt")
    unnamed = [shutil.copy(file, tmp_path / name) for file, name in ((FRENCH, "a"), (ENGLISH, "b"))]
    assert cli("align", many, *unnamed).refused("en-fr, fr-en, en-en", "--source-lang", status=2)
    by_flags = cli("align", many, *unnamed, "--source-lang fr --target-lang en").lines
    assert by_flags == cli("align", many, FRENCH, ENGLISH).lines
    turned = [{"-".join(link.split("-")[::-1]) for link in line.split()} for line in by_flags]
    union = cli("align", many, ENGLISH, FRENCH, "--symmetrize union").lines
    assert all(links <= set(line.split()) for links, line in zip(turned, union, strict=True))
    assert cli("export", checkpoint, "--out", tmp_path / "out").refused("language tokens", status=2)


def test_tokens_in_place_of_the_end_are_refused():
    task, _ = set_up(TASKS["both tokens"], "--lang-tok-replacing-bos-eos")
    with pytest.raises(UsageError, match="drops the links"):
        task.load_dataset("train")


def test_another_task_is_refused():
    with pytest.raises(UsageError, match="TranslationLevenshteinTask cannot load links"):
        set_up("--task translation_lev -s en -t fr")
    task, model, _ = build()
    stock_task = StockTask(task.cfg, task.src_dict, task.tgt_dict)
    cfg = Namespace(generation=Namespace(print_alignment="hard"))
    with pytest.raises(UsageError, match="cannot print"):
        stock_task.build_model(model.args).prepare_for_inference_(cfg)
