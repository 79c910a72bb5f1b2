"""Align and check a large corpus on a Ray cluster. It needs ``pip install "ray[data]"``.

The outputs are those of `fairseq-align align` and `fairseq-align check`. Every machine needs
fairseq-align, and must find MODEL and the text under the same paths.
"""

import pickle
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from xopen import xopen

import fairseq_align
from fairseq_align import Model, Part


class Worker:
    """Ray makes one of these in each worker process, and so each process loads the model once."""

    def __init__(self, model: Model, kinds: list[str], tokenize: bool | None) -> None:
        self.model, self.kinds, self.tokenize = model, kinds, tokenize
        print(f"Loaded {model.name}", file=sys.stderr)

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        part = pickle.loads(row["part"])
        return {
            kind: "".join(f"{line}\n" for line in self.lines(kind, part)).encode()
            for kind in self.kinds
        }

    def lines(self, kind: str, part: Part) -> Iterable[str]:
        if kind == "links":
            return self.model.pharaoh_lines(part, tokenize=self.tokenize)
        return self.model.map_checks(
            lambda line, check: check.to_json(line), part, tokenize=self.tokenize
        )


def results(
    model: Model, parts: Iterable[Part], kinds: list[str], args: Namespace
) -> Iterable[dict[str, bytes]]:
    """Yield the output for each part, in order. Ray does the parts of a lost worker again."""

    def read(_: object) -> Iterator[dict[str, list[bytes]]]:
        for part in parts:
            yield {"part": [pickle.dumps(part)]}

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.target_max_block_size = 1  # so that each part is a task of its own
    # One task reads the files, as only a reader from the start knows the lines' numbers. It asks
    # for no core, so it can run beside the workers, and Ray does not merge it into one of them.
    dataset = ray.data.from_items([0]).map_batches(read, num_cpus=0, batch_size=1)
    return dataset.map(
        Worker,
        fn_constructor_args=(model, kinds, args.tokenize),
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=1,
    ).iter_rows()


def run(args: Namespace, outputs: dict[str, Path]) -> None:
    model = fairseq_align.load(args.model)
    text = fairseq_align.read_pairs(*(path.absolute() for path in args.text))
    parts = model.parts(text, args.part_size, markup=args.markup)
    # Asking for the first result reads all the text, and so finds its faults before any work.
    first_results = model.pharaoh_lines if "links" in outputs else model.check
    next(first_results(text, markup=args.markup, tokenize=args.tokenize), None)

    ray.init(args.address)
    with ExitStack() as folders:  # an output gets its name only when it is complete
        drafts = {
            kind: Path(
                folders.enter_context(TemporaryDirectory(".partial", dir=out.parent)), out.name
            )
            for kind, out in outputs.items()
        }
        with ExitStack() as stack:
            files = {kind: stack.enter_context(xopen(path, "wb")) for kind, path in drafts.items()}
            for result in results(model, parts, list(outputs), args):
                for kind, file in files.items():
                    file.write(result[kind])
        for kind, draft in drafts.items():
            draft.replace(outputs[kind])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("text", nargs="+", type=Path, metavar="FILE", help="one or two files")
    parser.add_argument("--address", required=True, help="the cluster's HOST:PORT, or auto")
    parser.add_argument("--workers", required=True, type=int, help="each takes one core")
    parser.add_argument("--links", type=Path, help="the file for the output of `align`")
    parser.add_argument("--checks", type=Path, help="the file for the JSON lines of `check`")
    parser.add_argument("--part-size", type=int, default=20_000, help="the pairs of one task")
    parser.add_argument("--tokenize", action=BooleanOptionalAction, help="as in `align`")
    parser.add_argument("--markup", action=BooleanOptionalAction, help="as in `align`")
    args = parser.parse_args()
    outputs = {kind: path for kind in ("links", "checks") if (path := getattr(args, kind))}
    if len(args.text) > 2 or not all(path.is_file() for path in args.text):
        parser.error("the text must be one or two files, and no pipe")
    if not outputs or args.links == args.checks:
        parser.error("give --links, --checks, or both with different names")
    for path in outputs.values():
        if path.exists() or not path.parent.is_dir():
            parser.error(f"{path} must be a new file in a folder that exists")
    try:
        run(args, outputs)
    except fairseq_align.InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
