"""One file for each node. A stage maps a stream of frames to a stream of frames."""
