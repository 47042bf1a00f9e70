"""What a user sends, checked once at the edge."""
