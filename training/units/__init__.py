"""Training of the bundled models that compare characters and words."""
