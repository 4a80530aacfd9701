"""Messages about class checks and calibrations that the web app stores."""
