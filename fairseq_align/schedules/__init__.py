"""Learning-rate schedules, for fairseq's registry."""
