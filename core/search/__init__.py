"""The search for better settings: what can be tried, how it has done, and what to try next."""
