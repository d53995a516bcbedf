"""Users' files, as people really save them: one reader for every command and for configs."""
