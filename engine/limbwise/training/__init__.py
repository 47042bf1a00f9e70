"""From labelled clips or motion data to a model file."""
