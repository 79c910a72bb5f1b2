"""The neural translation models (the "networks") as a word aligner."""
