"""What a run keeps on disk: journal, blobs and workspace."""
