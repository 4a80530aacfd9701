"""The screens for classes, collections, changes of hand and populations."""
