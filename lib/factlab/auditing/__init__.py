"""Check answers that a user already has, and write a report to hand on."""
