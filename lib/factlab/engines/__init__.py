"""Text generation behind one asynchronous interface."""
