"""From 2D to 3D: the temporal network, and the Bayesian networks of Wang and Cheng."""
