"""The exceptions that geoship raises on purpose. Each message is one line for the user."""


class GeoshipError(Exception):
    """Base of all the errors below."""


class UsageError(GeoshipError, ValueError):
    """An option or a configuration is wrong. The command exits with status 2."""


class InputError(GeoshipError):
    """A scene, a model or a data set can't be used. The message starts with its path."""


class OutputError(GeoshipError):
    """The result can't be written. The message starts with its path."""
