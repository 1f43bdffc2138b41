"""Dialogs and panels that ask the user something."""
