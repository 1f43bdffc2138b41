"""The model's tools, and the permissions that decide when a call needs approval."""
