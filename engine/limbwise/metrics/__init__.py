"""How good a result is, with and without the truth."""
