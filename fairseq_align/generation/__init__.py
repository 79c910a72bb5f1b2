"""From attention to links: for beam search, given translations and the hub."""
