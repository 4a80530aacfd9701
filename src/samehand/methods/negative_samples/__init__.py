"""Wang and Ding's negative samples, and the plain-distance baseline."""
