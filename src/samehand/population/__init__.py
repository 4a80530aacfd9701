"""The population type and its file format."""
