"""Plain values and pure functions. Nothing here touches a host, a file or the screen."""
