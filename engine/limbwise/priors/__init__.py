"""What is learned from motion: the Bayesian networks, EM, and the bundled parameters."""
