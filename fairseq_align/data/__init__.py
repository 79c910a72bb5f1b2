"""From parallel text to a data folder for ``fairseq-train``."""
