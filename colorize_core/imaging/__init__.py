"""Pixels without a model: Lab, the gamut, filters, regions, flow, and pictures in and out."""
