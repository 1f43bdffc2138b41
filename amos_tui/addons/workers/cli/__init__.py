"""`amos agent`: checking, running and serving workers without a screen."""
