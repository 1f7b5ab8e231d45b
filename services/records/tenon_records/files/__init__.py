"""Uploads, downloads and the collection of files."""
