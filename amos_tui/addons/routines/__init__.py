"""Routines: plans of tool steps and model tasks, run on the one agent loop."""
