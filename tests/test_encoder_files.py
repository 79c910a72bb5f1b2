"""An encoder's files: which weights they hold, how they are read, and how they are downloaded."""

import pickle
import shutil

import pytest
import torch
from support.encoders import transformers
from support.paths import FORMAT_4

from fairseq_align import InputError
from fairseq_align.aligners import DEFAULT_ENCODER, EncoderSpec
from fairseq_align.aligners.encoder import fingerprints, pretrained
from fairseq_align.aligners.encoder.pretrained import Pretrained
from fairseq_align.aligners.encoder.weights import Weights

pytestmark = pytest.mark.slow
hub = pytest.importorskip("huggingface_hub")


@pytest.fixture
def copies(encoder, tmp_path):
    """An exact copy of the encoder, and one in which a single weight of a middle layer differs."""
    exact, tuned = (shutil.copytree(encoder, tmp_path / name) for name in ("exact", "tuned"))
    model = transformers.AutoModel.from_pretrained(encoder)
    model.encoder.layer[1].output.dense.weight.data[5, 5] += 0.01
    model.save_pretrained(tuned)
    return str(exact), str(tuned)


def test_only_labses_own_weights_get_its_adapters(encoder, copies, monkeypatch):
    config = transformers.AutoConfig.from_pretrained(encoder)
    sizes = config.vocab_size, config.hidden_size, config.num_hidden_layers
    monkeypatch.setitem(
        pretrained._KNOWN, sizes, pretrained._KNOWN[501153, 768, 12]._replace(layer=2)
    )
    monkeypatch.setattr(pretrained, "_LABSE_FINGERPRINT", fingerprints.fingerprint(encoder))
    exact, tuned = (Weights.of(Pretrained(EncoderSpec(folder))) for folder in copies)
    assert exact.adapters and exact.classifier["classes.weight"].any()
    assert not tuned.adapters and not tuned.classifier["classes.weight"].any()


def test_a_models_settings_go_only_to_an_exact_copy(encoder, copies):
    stored = Pretrained(EncoderSpec(str(encoder), layer=3)).spec
    exact, tuned = (Pretrained(stored._replace(name=folder)) for folder in copies)
    assert (exact.layer, exact.is_new, tuned.layer, tuned.is_new) == (3, False, 2, True)


def test_the_short_checksum_of_format_4_still_fits():
    stored = EncoderSpec(str(FORMAT_4 / "encoder"), layer=1, fingerprint=1392206253)
    assert not Pretrained(stored).is_new
    assert Pretrained(stored._replace(fingerprint=1)).is_new


def test_embeddings_are_read_from_the_file_also_after_pickling(encoder):
    layer = Pretrained(EncoderSpec(str(encoder))).model().get_input_embeddings()
    whole = transformers.AutoModel.from_pretrained(encoder).get_input_embeddings()
    ids = torch.tensor([[14, 2, 7], [7, 0, 9]])
    assert not list(layer.parameters())
    assert pickle.loads(pickle.dumps(layer))(ids).equal(whole(ids))


@pytest.fixture
def fake_hub(encoder, tmp_path, monkeypatch):
    """Serve the files in `source`, and list in `downloads` the patterns that were asked for."""

    class FakeHub:
        source, downloads = shutil.copytree(encoder, tmp_path / "source"), []

        def snapshot_download(self, name, revision, local_files_only, allow_patterns, **_):
            folder = tmp_path / "snapshots" / (revision or "newest")
            if not local_files_only:
                self.downloads.append(allow_patterns[0])
                folder.mkdir(parents=True, exist_ok=True)
                for pattern in allow_patterns:
                    for file in self.source.glob(pattern):
                        shutil.copy(file, folder)
            elif not folder.exists():
                raise hub.errors.LocalEntryNotFoundError("not cached")
            return str(folder)

    fake = FakeHub()
    monkeypatch.setattr(hub, "snapshot_download", fake.snapshot_download)
    return fake


def test_labse_is_downloaded_once_at_its_pinned_revision(fake_hub):
    for _ in range(2):
        assert Pretrained(EncoderSpec(DEFAULT_ENCODER)).spec.revision == pretrained._LABSE_REVISION
    assert fake_hub.downloads == ["config.json", "model*.safetensors*"]
    assert Pretrained(EncoderSpec("someone/else")).spec.revision == "newest"


def test_an_encoder_without_safetensors_gets_its_other_weights(fake_hub):
    model = transformers.AutoModel.from_pretrained(fake_hub.source)
    torch.save(model.state_dict(), fake_hub.source / "pytorch_model.bin")
    (fake_hub.source / "model.safetensors").unlink()
    found = Pretrained(EncoderSpec("someone/old")).model().get_input_embeddings()
    assert found.weight.equal(model.get_input_embeddings().weight)


def test_a_translator_is_refused_before_its_weights_are_downloaded(fake_hub):
    transformers.T5Config().save_pretrained(fake_hub.source)
    for name in ("someone/t5", str(fake_hub.source)):
        with pytest.raises(InputError, match="t5 is a translation model|source is a translation"):
            Pretrained(EncoderSpec(name))
    assert fake_hub.downloads == ["config.json"]
