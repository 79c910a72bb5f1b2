"""From two text files to a model folder, and from a model folder to links and translations."""
