"""How well a posed body explains the evidence."""
