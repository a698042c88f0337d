"""Steering the colour: dabs, references and variations."""
