"""Messages about case files and the workspace."""
