"""Links between words: the type, file formats, symmetrising and scoring."""
