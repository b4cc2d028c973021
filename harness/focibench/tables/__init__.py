"""Users' tables: read as people save them, and made ready for a selector."""
