"""Steering the colour: points, dabs, references and variations."""
