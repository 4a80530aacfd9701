"""The same words or characters on both sides."""
