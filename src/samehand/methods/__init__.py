"""The methods, each a short composition of ink, features and scoring behind one protocol."""
