"""The translation task, for fairseq's registry: checked links, validation AER, our generator."""
