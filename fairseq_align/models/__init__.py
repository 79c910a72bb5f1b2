"""Networks, for fairseq's model registry."""
