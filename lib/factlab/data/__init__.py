"""Records, benchmark readers and the built-in world."""
