"""From radar amplitudes to boxes. Nothing here imports a geospatial library."""
