"""Portable workers: `.agent` files, compiled to run specifications for the one agent loop."""
