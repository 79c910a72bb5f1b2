import pytest
import torch
from fairseq import options, tasks
from fairseq.models.transformer_align import TransformerAlignModel as StockModel
from support.networks import batch_of, build, parse, training_data

from fairseq_align.errors import UsageError
from fairseq_align.generation.extraction import read_attention


def run(model, batch):
    logits, extra = model(**batch["net_input"])
    return logits, extra["attn"][0]


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--full-context-alignment --alignment-layer 1 --alignment-heads 2",
        "--alignment-layer 1 --decoder-normalize-before --layernorm-embedding --left-pad-target",
        "--full-context-alignment --decoder-learned-pos --decoder-embed-dim 32",
        "--alignment-layer 1 --cross-self-attention",
    ],
)
def test_attention_equals_stock(flags):
    task, model, _ = build(flags)
    batch = batch_of(training_data(task))
    stock = StockModel(model.encoder, model.decoder, model.args)
    real = batch["target"].ne(task.tgt_dict.pad())
    for ours, theirs in zip(run(model, batch), run(stock, batch), strict=True):
        torch.testing.assert_close(ours[real], theirs[real])
    alone = model.link_log_probs(
        batch["net_input"]["prev_output_tokens"], model.encoder(batch["net_input"]["src_tokens"])
    )
    torch.testing.assert_close(alone.exp()[real], run(stock, batch)[1][real])


def test_the_input_readout_is_one_step_later():
    task, at_output, _ = build()
    _, at_input, _ = build("--alignment-readout input --alignment-null")
    batch = batch_of(training_data(task))
    torch.testing.assert_close(run(at_input, batch)[1][:, :-1], run(at_output, batch)[1][:, 1:])
    assert at_input.state_dict().keys() == at_output.state_dict().keys()


@pytest.mark.parametrize("full_context", [False, True])
def test_only_full_context_links_see_later_target_words(full_context):
    task, model, _ = build("--full-context-alignment" * full_context)
    batch = batch_of(training_data(task), [0])
    logits, attention = run(model, batch)
    batch["net_input"]["prev_output_tokens"][0, 4:] = 9
    new_logits, new_attention = run(model, batch)
    torch.testing.assert_close(new_logits[0, :4], logits[0, :4])
    assert not torch.allclose(new_logits[0, 4:], logits[0, 4:])
    assert torch.allclose(new_attention[0, :4], attention[0, :4], atol=1e-6) != full_context


@pytest.mark.parametrize("padding", ["", "--left-pad-source False"])
@pytest.mark.parametrize(
    "network", ["--full-context-alignment --alignment-readout input", "--alignment-layer 1"]
)
def test_padding_and_batch_mates_change_no_attention(network, padding):
    task, model, _ = build(network, padding)
    model.load_state_dict(model.state_dict())  # which would switch on fairseq's broken fast path
    dataset = training_data(task)

    def read(indices):
        batch = batch_of(dataset, indices)
        targets = [dataset[i]["target"][:-1] for i in batch["id"]]
        found = read_attention([model.eval()], batch["net_input"]["src_tokens"], targets)
        return dict(zip(batch["id"].tolist(), found, strict=True))

    together = read(range(8))
    assert len({attention.shape for attention in together.values()}) > 3
    for index, attention in together.items():
        torch.testing.assert_close(read([index])[index], attention)


@pytest.mark.parametrize(
    ("flags", "layer"),
    [
        ("--decoder-layers 1", 0),
        ("--decoder-layers 3", 1),
        ("--decoder-layers 6", 4),
        ("--decoder-layers 3 --alignment-layer -1", 2),
    ],
)
def test_the_alignment_layer_is_the_penultimate_by_default(flags, layer):
    assert parse(flags).alignment_layer == layer


@pytest.mark.parametrize(
    "flags",
    ["--alignment-layer 4", "--alignment-layer -3", "--alignment-heads 0", "--alignment-heads 3"],
)
def test_layers_and_heads_that_do_not_exist_are_refused(flags):
    with pytest.raises(UsageError, match=flags):
        build(flags)


@pytest.mark.parametrize(("kept", "layer"), [("0,1,3,4,5", 3), ("0,2,4", 2), ("0,1,2", 1)])
def test_the_alignment_layer_is_followed_through_pruning(kept, layer):
    args = parse("--decoder-layers 6")
    args.decoder_layers_to_keep = kept
    assert tasks.setup_task(args).build_model(args).alignment_layer == layer


def test_layerdrop_cannot_drop_the_links():
    task, model, criterion = build("--decoder-layerdrop 1 --alignment-layer 1")
    _, _, log = criterion(model.train(), batch_of(training_data(task)))
    assert 0 < log["alignment_loss"] < float("inf")


def test_the_second_pass_stops_at_the_alignment_layer():
    task, model, criterion = build("--full-context-alignment --decoder-layers 3")
    calls = []
    for number, layer in enumerate(model.decoder.layers):
        layer.fc1.register_forward_hook(lambda *_, number=number: calls.append(number))
    criterion(model, batch_of(training_data(task)))
    assert calls == [0, 1, 2, 0]


@pytest.mark.parametrize(
    ("arch", "sizes"),
    [
        ("transformer_align", (6, 512, 8, 4, 0.1)),
        ("transformer_wmt_en_de_big_align", (6, 1024, 16, 4, 0.3)),
        ("transformer_align_small", (3, 128, 4, 1, 0.1)),
    ],
)
def test_architectures(arch, sizes):
    parse()
    args = options.parse_args_and_arch(options.get_training_parser(), ["data", "--arch", arch])
    names = ("decoder_layers", "decoder_embed_dim", "decoder_attention_heads", "alignment_layer")
    assert tuple(getattr(args, name) for name in (*names, "dropout")) == sizes
    assert (args.alignment_readout, args.alignment_null) == ("output", False)
    assert args.arch != "transformer_align_small"  # stock could not load that name
