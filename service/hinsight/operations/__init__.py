"""What each write does to stored state."""
