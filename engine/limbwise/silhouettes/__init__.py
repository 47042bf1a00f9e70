"""Which pixels are the person's, and which pixels a posed body covers."""
