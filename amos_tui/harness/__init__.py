"""The protocol between AMOS and an external agent's driver. A user's own driver imports it."""
