"""The errors that the library raises. Each message says what to do next."""


class ColorizeError(Exception):
    """Base of every error that a user can cause and put right."""


class InputError(ColorizeError, ValueError):
    """A picture, mask or setting cannot be used as given."""


class WeightsError(ColorizeError):
    """A model cannot be found, downloaded or read."""


class ColorizeWarning(UserWarning):
    """A guide had no effect on a picture. A run of files puts it in that file's outcome."""
