"""Carries a picture's captions, rights and other tags to its result, through Exiv2."""
