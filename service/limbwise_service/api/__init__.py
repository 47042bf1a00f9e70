"""The HTTP API. It checks and stores jobs; only workers run them."""
