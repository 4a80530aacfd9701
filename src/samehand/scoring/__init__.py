"""From vectors to scores against a population, and the fusion of many units."""
