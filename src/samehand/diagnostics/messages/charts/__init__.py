"""Messages about word spotting and comparison charts."""
