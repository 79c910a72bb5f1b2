"""The student: a small network that learns from an encoder's links, and then runs without it."""
