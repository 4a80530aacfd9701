"""Word spotting and automatic comparison charts."""
