"""The parts of the Changes view."""
