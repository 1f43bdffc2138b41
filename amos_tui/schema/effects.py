"""What an action does to the world. The process of a custom tool loads this, so it imports nothing."""

from typing import Literal

Effect = Literal["read", "write", "unknown"]
