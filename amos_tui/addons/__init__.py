"""Add-ons, each whole in its folder. None imports another, and the core imports none of them."""
