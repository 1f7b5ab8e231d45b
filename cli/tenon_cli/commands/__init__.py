"""The commands that work on packages' files and call a server. Each imports its work when it runs."""
