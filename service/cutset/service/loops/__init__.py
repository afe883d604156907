"""What runs in the background of every replica: a module per loop."""
