"""The same package as fairseq-align, without the requirement of fairseq and torch."""

from pathlib import Path
from runpy import run_path

declare = run_path(str(Path(__file__).resolve().parents[2] / "setup.py"))["declare"]
declare("fairseq-align-lite", "Word alignment: fairseq-align without fairseq and torch", extras=[])
