"""Align a corpus with another project's library, as quickly as it can at its usual quality.

benchmark.py runs this. thot writes LINKS.forward and LINKS.reverse, both in source-target order.
fast_align trains both directions too, but returns only symmetrized links, which go to LINKS.
"""

import os
from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory


def thot(source: Path, target: Path, links: Path) -> None:
    """sil-thot's eflomal. Its three samplers share two threads badly, so each direction has one."""
    os.environ["OMP_NUM_THREADS"] = "1"
    _in_two_processes(lambda half: _thot_direction(source, target, links, is_reverse=half == 1))


def _thot_direction(source: Path, target: Path, links: Path, is_reverse: bool) -> None:
    from thot.alignment import EflomalAlignmentModel

    model = EflomalAlignmentModel()
    model.emit_training_alignments = True  # otherwise it would sample each pair again
    model.read_sentence_pairs(*map(str, (target, source) if is_reverse else (source, target)))
    model.start_training()
    for _ in range(model.scheduled_iterations):
        model.train()
    model.end_training()
    with open(f"{links}.{'reverse' if is_reverse else 'forward'}", "w") as out:
        for pair in range(model.num_training_alignments):
            partners = model.get_training_alignment(pair)[1].to_list()  # from 1, and 0 is none
            found = [(i - 1, j) for j, i in enumerate(partners) if i]
            out.write(_line([(j, i) for i, j in found] if is_reverse else found))


def fast_align(source: Path, target: Path, links: Path) -> None:
    """systran-align, with the options -d -o -v that fast_align recommends."""
    import systran_align

    with TemporaryDirectory() as folder:
        text, *tables = (f"{folder}/{name}" for name in ("text", "forward", "reverse"))
        with source.open("rb") as sources, target.open("rb") as targets, open(text, "wb") as out:
            out.writelines(s.rstrip() + b" ||| " + t for s, t in zip(sources, targets, strict=True))
        systran_align.generate_alignment_probabilities(
            text, *tables, favor_diagonal=True, optimize_tension=True, variational_bayes=True
        )
        aligner = systran_align.Aligner(*tables)
        lines = Path(text).read_bytes().splitlines()

        def align(half: int) -> None:  # the library would use only one thread for this
            with open(f"{folder}/{half}", "w") as out:
                for line in lines[len(lines) * half // 2 : len(lines) * (half + 1) // 2]:
                    words = (side.split() for side in line.decode().split(" ||| "))
                    out.write(_line(aligner.align(*words)["alignments"]))

        _in_two_processes(align)
        links.write_text("".join(Path(folder, half).read_text() for half in "01"))


def _line(links: Iterable[tuple[int, int]]) -> str:
    return " ".join([f"{i}-{j}" for i, j in links]) + "\n"


def _in_two_processes(work: Callable[[int], None]) -> None:
    other = get_context("fork").Process(target=work, args=[1])
    other.start()
    work(0)
    other.join()
    if other.exitcode:
        raise SystemExit(other.exitcode)


if __name__ == "__main__":
    peers = {peer.__name__: peer for peer in (thot, fast_align)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    for name in ("source", "target", "links"):
        parser.add_argument(name, type=Path, metavar=name.upper())
    options = parser.parse_args()
    peers[options.peer](options.source, options.target, options.links)
