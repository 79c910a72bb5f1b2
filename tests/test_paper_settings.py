"""The manual's commands, the hydra file and the base preset have the same settings."""

import re
import shlex

import pytest
from fairseq import options
from omegaconf import OmegaConf
from support.paths import ROOT

from fairseq_align import patches
from fairseq_align.training.presets import PRESETS

OWN_KEYS = {"data", "source_lang", "target_lang", "log_format"}
GROUP_FLAGS = {"model": "arch"}  # the other groups have the name of their flag


def parse(flags):
    patches.install()
    return vars(options.parse_args_and_arch(options.get_training_parser(), flags))


@pytest.fixture(scope="module")
def manual():
    page = (ROOT / "docs/fairseq.md").read_text(encoding="utf-8").replace("\\\n", "")
    return parse(shlex.split(re.search("^fairseq-train (.*)", page, re.MULTILINE)[1]))


def test_the_hydra_file_has_the_manuals_settings(manual):
    config = OmegaConf.to_container(OmegaConf.load(ROOT / "examples/transformer_align.yaml"))
    settings = {
        GROUP_FLAGS.get(group, group) if key == "_name" else key: value
        for group, section in config.items()
        for key, value in section.items()
        if key not in OWN_KEYS
    }
    defaults = parse(["data-bin", "-s", "en", "-t", "fr", "--arch", "transformer_align"])
    changed = {key for key in defaults.keys() & manual.keys() if manual[key] != defaults[key]}
    assert settings == {key: manual[key] for key in settings}
    assert changed - {"max_tokens_valid", "share_decoder_input_output_embed"} <= settings.keys()


def test_the_base_preset_has_the_manuals_settings(manual):
    flags = PRESETS["base"].flags(subwords=25_000_000, fine_tune=False)
    preset = parse(["data-bin", "--criterion", manual["criterion"], *flags])
    keys = "arch dropout alignment_lambda lr lr_scheduler warmup_updates max_tokens update_freq"
    for key in [*keys.split(), "max_update"]:
        assert preset[key] == manual[key], key
