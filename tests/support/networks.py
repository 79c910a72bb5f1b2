"""Tiny untrained networks and batches, built the way ``fairseq-train`` builds them."""

import torch
from fairseq import options, tasks

from fairseq_align import patches
from support.commands import TINY_NETWORK, WITH_LINKS, words
from support.paths import DATA

TRANSFORMER = f"--arch transformer_align {TINY_NETWORK}"


def parse(*flags, data=DATA, network=TRANSFORMER):
    patches.install()
    return options.parse_args_and_arch(
        options.get_training_parser(),
        words([data, f"-s en -t fr {network} --dropout 0", *flags]),
    )


def build(*flags, data=DATA, network=TRANSFORMER):
    """Return the task, the model and the criterion."""
    args = parse(WITH_LINKS, *flags, data=data, network=network)
    task = tasks.setup_task(args)
    torch.manual_seed(0)
    return task, task.build_model(args), task.build_criterion(args)


def training_data(task):
    task.load_dataset("train", combine=True)
    return task.dataset("train")


def batch_of(dataset, indices=range(6)):
    return dataset.collater([dataset[i] for i in indices])
