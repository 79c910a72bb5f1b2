"""The link classifier: from the posteriors of both directions to the confidence of each link."""
