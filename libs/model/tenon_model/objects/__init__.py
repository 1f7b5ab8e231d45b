"""Objects: their documents, their merged and typed forms, and the rules for their values."""
