"""Several cameras: when each started, where each stands, and whether they agree."""
