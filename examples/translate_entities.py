"""Carry the entities of a Hugging Face data set onto its translations. It needs `datasets`.

python examples/translate_entities.py MODEL DATASET OUT

DATASET is a folder from `save_to_disk`, with one split or several. Its columns are `tokens` and
`ner_tags`, as in CoNLL 2003, and `translation`, which has each sentence's translation as a string.
"""

import sys
from typing import Any

from datasets import Dataset, DatasetDict, load_from_disk

import fairseq_align


def project_batch(batch: Any, model: fairseq_align.Model, names: list[str]) -> dict[str, Any]:
    pairs = zip(batch["tokens"], batch["translation"], strict=True)
    alignments = model.align_all(pairs, markup=False, segment_each=True)
    results = [
        fairseq_align.project_labels(alignment, labels, names=names)
        for alignment, labels in zip(alignments, batch["ner_tags"], strict=True)
    ]
    return {
        "tokens": [result.words for result in results],
        "ner_tags": [result.labels for result in results],
        "is_complete": [not result.unplaced for result in results],
    }


def with_translated_entities(dataset: Dataset, model: fairseq_align.Model) -> Dataset:
    """A second call with the same data and the same model reads its result from the cache."""
    arguments = {"model": model, "names": dataset.features["ner_tags"].feature.names}
    others = [name for name in ("pos_tags", "chunk_tags") if name in dataset.column_names]
    return dataset.map(project_batch, batched=True, fn_kwargs=arguments, remove_columns=others)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    model, dataset = fairseq_align.load(sys.argv[1]), load_from_disk(sys.argv[2])
    if isinstance(dataset, DatasetDict):
        splits = {name: with_translated_entities(part, model) for name, part in dataset.items()}
        DatasetDict(splits).save_to_disk(sys.argv[3])
    else:
        with_translated_entities(dataset, model).save_to_disk(sys.argv[3])
