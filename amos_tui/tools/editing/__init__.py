"""Changing files: finding the text that was meant, keeping the file's style, and writing safely."""
