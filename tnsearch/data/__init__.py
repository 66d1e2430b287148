"""What a user hands in, and its limits."""
