"""The directory of stored cases, collections and other items."""
