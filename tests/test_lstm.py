"""``lstm_align``, and stock fairseq's ``lstm``."""

import math
from argparse import Namespace

import numpy as np
import pytest
import torch
from support.commands import TRAINING, WITH_LINKS, cli, fairseq, printed
from support.networks import batch_of, build, training_data
from support.paths import DATA, ENGLISH, FRENCH, GOLD, lines

from fairseq_align.errors import UsageError
from fairseq_align.generation.forced import ForcedAligner
from fairseq_align.models.attention_scores import SCORES
from fairseq_align.text.subwords import Pieces

pytestmark = pytest.mark.slow

LSTM = "--arch lstm_align --encoder-embed-dim 8"
STOCK = "--arch lstm --encoder-embed-dim 8 --decoder-embed-dim 8 --decoder-out-embed-dim 8"
S = torch.tensor([[[1.0, 2.0]]])
H = torch.tensor([[[1.0, 0.0], [0.5, -1.0], [0.0, 3.0]]])


def test_dot_score_by_hand():
    assert SCORES["dot"](2, 2)(S, H).tolist() == [[[1, -1.5, 6]]]


def test_bilinear_score_by_hand():
    score = SCORES["bilinear"](2, 2)
    score.w.weight.data = torch.tensor([[1.0, 2.0], [0.0, -1.0]])
    # W·h is (1, 0), (-1.5, 1) and (6, -3).
    assert score(S, H).tolist() == [[[1, 0.5, 0]]]


def test_additive_score_by_hand():
    score = SCORES["additive"](2, 2)
    score.w1.weight.data = torch.tensor([[1.0, 1.0], [0.0, 1.0]])
    score.w2.weight.data = torch.tensor([[-1.0, 0.0], [1.0, -0.5]])
    score.v.weight.data = torch.tensor([[2.0, -1.0]])
    # W2·s is (-1, 0), so the sums are (0, 0), (-1.5, -1) and (2, 3).
    expected = [0, 2 * math.tanh(-1.5) - math.tanh(-1), 2 * math.tanh(2) - math.tanh(3)]
    assert score(S, H)[0, 0].tolist() == pytest.approx(expected)


def test_the_default_predicts_from_the_weighted_hidden_states_and_its_own():
    task, model, _ = build(network=LSTM)
    batch = batch_of(training_data(task), [0])["net_input"]
    h, hiddens, cells, _ = model.encoder(batch["src_tokens"], batch["src_lengths"])
    assert len(hiddens) == 2 and torch.equal(h[-1], hiddens[-1])

    decoder = model.decoder
    x = decoder.embed_tokens(batch["prev_output_tokens"][:, 0])
    x = torch.cat([x, torch.zeros(1, 8)], dim=1)
    for layer, state in zip(decoder.layers, zip(hiddens, cells, strict=True), strict=True):
        x, _ = layer(x, state)
    alpha = (h[:, 0] @ x[0]).softmax(0)
    features = decoder.combine(torch.cat([alpha @ h[:, 0], x[0]])).tanh()

    logits, extra = model(**batch, with_links=True)
    torch.testing.assert_close(extra["log_attn"][0, 0].exp(), alpha)
    torch.testing.assert_close(logits[0, 0], decoder.output_projection(features))


@pytest.mark.parametrize("attention", ["none", "dot"])
def test_the_bottlenecks_decoder_sees_only_the_final_states(attention):
    task, model, _ = build("--decoder-attention", attention, network=LSTM)
    batch = batch_of(training_data(task))["net_input"]
    encoded = model.encoder(batch["src_tokens"], batch["src_lengths"])

    def matters(part):
        changed = [torch.randn_like(x) if n == part else x for n, x in enumerate(encoded)]
        before, after = (model.decoder(batch["prev_output_tokens"], e) for e in (encoded, changed))
        return not torch.equal(before[0], after[0])

    assert [matters(0), matters(1), matters(2)] == [attention != "none", True, True]


@pytest.mark.parametrize(
    "network",
    [
        STOCK,
        LSTM,
        f"{LSTM} --decoder-attention bilinear --encoder-bidirectional --decoder-hidden-size 6",
        f"{LSTM} --decoder-attention additive --alignment-readout input --left-pad-source False",
    ],
)
def test_links_are_the_same_alone_and_in_a_padded_batch(network):
    task, model, _ = build(network=network)
    aligner, dataset = ForcedAligner([model.eval()]), training_data(task)

    def pieces(ids):
        return Pieces([task.src_dict[i] for i in ids[:-1]], list(range(len(ids) - 1)))

    # The longest target goes with a short source, so the batch is not in order of source length.
    pairs = [(pieces(dataset[n]["source"]), pieces(dataset[n + 1]["target"])) for n in range(8)]
    for pair, together in zip(pairs, aligner.read(pairs), strict=True):
        (alone,) = aligner.read([pair])
        np.testing.assert_allclose(alone.attention, together.attention, atol=1e-6)
        np.testing.assert_allclose(together.attention.sum(1), 1, atol=1e-5)


def test_the_alignment_loss_is_the_same_alone_and_in_a_padded_batch():
    task, model, criterion = build("--alignment-null", network=LSTM)
    dataset = training_data(task)

    def loss(indices):
        return float(criterion(model, batch_of(dataset, indices))[2]["alignment_loss"])

    assert loss(range(6)) == pytest.approx(sum(loss([n]) for n in range(6)), rel=1e-5)


def test_beam_search_scores_as_the_whole_pass_does():
    task, model, _ = build(network=LSTM)
    batch = batch_of(training_data(task), [0])
    generator = task.build_generator([model], Namespace(beam=3, max_len_b=6, min_len=4))
    best = generator.generate([model], batch)[0][0]
    previous = best["tokens"].roll(1)[None]
    logits, _ = model(**{**batch["net_input"], "prev_output_tokens": previous})
    scores = logits[0].log_softmax(-1).gather(1, best["tokens"][:, None])[:, 0]
    torch.testing.assert_close(scores, best["positional_scores"])


@pytest.mark.parametrize(
    ("network", "phrase"),
    [
        (STOCK, "--arch lstm_align"),
        (f"{LSTM} --decoder-attention none", "no attention"),
        (f"{LSTM} --decoder-hidden-size 6", "--decoder-hidden-size 8"),
    ],
)
def test_networks_that_cannot_learn_links_are_refused(network, phrase):
    with pytest.raises(UsageError, match=phrase):
        task, model, criterion = build(network=network)
        criterion(model, batch_of(training_data(task)))


def test_pretrained_embeddings_enter_as_they_are(write):
    vectors = write("vectors", "1 8\n▁the" + " 0.5" * 8 + "\n")
    task, model, _ = build("--encoder-embed-path", vectors, network=LSTM)
    assert model.encoder.embed_tokens(torch.tensor(task.src_dict.index("▁the"))).eq(0.5).all()


def train(folder, *flags):
    network = f"-s en -t fr {LSTM} {TRAINING} --max-update 2 --no-epoch-checkpoints"
    fairseq("train", DATA, network, "--save-dir", folder, *flags)
    return folder / "checkpoint_last.pt"


@pytest.mark.parametrize("criterion", [WITH_LINKS, "--criterion cross_entropy"])
def test_fairseq_trains_it_and_prints_the_links_that_align_gives(tmp_path, write, criterion):
    path = train(tmp_path, criterion)
    flags = "--score-reference --print-alignment --remove-bpe sentencepiece --num-workers 0"
    sentences = printed(fairseq("generate", DATA, "--path", path, flags))
    text = write("pairs", "".join(f"{s['S'][0]} ||| {s['H'][0]}\n" for s in sentences))
    assert cli("align", path, text).lines == [s["A"][0] for s in sentences]
    assert cli("view", ENGLISH, FRENCH, "--model", path, "--out", tmp_path / "a.html").status == 0
    assert '"forward":{"layers":1,"heads":1,' in (tmp_path / "a.html").read_text()


@pytest.mark.usefixtures("untrained_models_translate")
def test_the_bottleneck_translates_and_refuses_links(tmp_path, write):
    path = train(tmp_path, "--decoder-attention none")
    assert cli("align", path, ENGLISH, FRENCH).refused("no attention", status=2)
    assert cli("probe", path, ENGLISH, FRENCH, GOLD).refused("no attention", status=2)
    with pytest.raises(UsageError, match="no attention"):
        fairseq("generate", DATA, "--path", path, "--print-alignment")
    result = cli("translate --beam 1", path, write("one", lines(ENGLISH)[0]))
    assert result.lines[0].endswith(" ||| ") and "without links" in result.err
