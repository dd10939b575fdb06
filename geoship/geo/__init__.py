"""Where things are on the Earth: georeferences, coastlines and users' areas."""
