"""Links between words: the link type, file formats, symmetrizing and scoring."""
