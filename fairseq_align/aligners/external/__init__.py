"""Word aligners from other projects, which run as separate programs."""
