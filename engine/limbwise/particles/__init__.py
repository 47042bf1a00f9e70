"""The part-based body, fitted to silhouettes, edges and colours by annealed samplers."""
