"""What aligns a text to handwriting: the letter network and the character templates."""
