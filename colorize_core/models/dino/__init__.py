"""A frozen DINOv2 encoder with a decoder that gives a distribution over colours."""
