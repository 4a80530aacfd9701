"""The bundled population of `decision-fusion`."""
