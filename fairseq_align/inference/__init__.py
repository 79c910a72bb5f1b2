"""Using a model: its folder, aligning, translating, probing and exporting."""
