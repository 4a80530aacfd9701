"""What the methods that compare words, characters or signatures share."""
