"""The figures of colour quality, and running them on a folder."""
