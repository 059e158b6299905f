"""The errors that users are meant to read. The command line prints them without a traceback."""


class DgrnError(Exception):
    """A problem whose message names the cause and, where there is one, the remedy."""


class InputError(DgrnError, ValueError):
    """A refusal: the inputs or options cannot give a right result. Exit status 2."""


class DeviceError(InputError):
    """The GPU that was asked for cannot be used. Exit status 2."""


class RunError(DgrnError, RuntimeError):
    """A run that started and could not finish. Exit status 1."""
