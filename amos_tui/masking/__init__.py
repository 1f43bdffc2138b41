"""Keeping credentials and the values of secret files out of what is sent and stored, and nothing else."""
