"""A session's state, derived from its events without I/O."""
