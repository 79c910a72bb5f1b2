"""The translation tasks, for fairseq's registry: checked links, validation AER, our generator."""
