"""One kinematic model of the human body: its segments, markers, limits, shape and angles."""
