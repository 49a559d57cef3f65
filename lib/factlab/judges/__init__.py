"""Extract claims, verify them and grade answers."""
