"""Records: the rows of the record tables, behind the tenant wall."""
