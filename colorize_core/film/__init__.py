"""Film: its shots and key frames, and steady colour between them."""
