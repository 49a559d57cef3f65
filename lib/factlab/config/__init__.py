"""What a profile holds, how one is read, and how a method joins it. It knows no paper."""
