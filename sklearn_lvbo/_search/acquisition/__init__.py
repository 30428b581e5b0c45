"""What one more evaluation is worth."""
