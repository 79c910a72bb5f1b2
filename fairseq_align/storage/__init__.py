"""Model folders and checkpoints on disk: the manifest, loading, saving and old formats."""
