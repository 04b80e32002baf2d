"""What each particle game declares."""
