"""Feature extraction: from ink masks to vectors."""
