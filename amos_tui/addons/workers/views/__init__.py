"""The screens of workers."""
