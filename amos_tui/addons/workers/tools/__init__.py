"""The tools that a worker can name. `wiring` decides what stands behind each name."""
