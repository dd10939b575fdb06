"""Training, evaluation and export. Nothing here imports a geospatial library."""
