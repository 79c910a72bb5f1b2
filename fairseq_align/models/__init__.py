"""The Transformer and the LSTM that learn links, for fairseq's model registry."""
