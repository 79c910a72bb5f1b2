"""Pictures of links and of attention."""
