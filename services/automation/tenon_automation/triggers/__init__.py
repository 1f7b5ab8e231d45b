"""What starts runs and deliveries."""
