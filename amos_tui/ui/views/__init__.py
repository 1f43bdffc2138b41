"""The views that intents open. `opening` maps each intent to its module."""
