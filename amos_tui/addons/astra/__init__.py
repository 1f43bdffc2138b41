"""Astra: OpenAI's stored chains, async tools and live steering, beside the conversation."""
