"""Images, PDFs, tables and manifests in; atomic output files out."""
