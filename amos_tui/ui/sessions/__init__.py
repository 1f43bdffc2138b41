"""Several sessions side by side in one app."""
