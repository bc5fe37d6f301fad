"""Names a leaderboard, adds rows to it, and loads it for the reports."""
