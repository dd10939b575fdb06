"""From a scene to located ships, and from users' paths to a finished run."""
