"""Films on disk: videos, animations and numbered frames, read and written through FFmpeg."""
