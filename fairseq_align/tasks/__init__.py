"""fairseq's translation tasks, extended to load checked links, to log AER and to print links."""
