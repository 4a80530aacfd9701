"""Binarization, connected components, skeletons and the ink mask."""
