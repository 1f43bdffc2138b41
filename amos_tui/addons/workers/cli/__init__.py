"""`amos agent`: writing, checking, running, scheduling and serving workers without a screen."""
