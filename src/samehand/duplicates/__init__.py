"""Detection of the same writing in two scans."""
