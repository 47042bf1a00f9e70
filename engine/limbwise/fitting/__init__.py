"""The part-based body fitted to frames: the first, and those that follow."""
