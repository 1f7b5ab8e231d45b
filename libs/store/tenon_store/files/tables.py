"""The tables of files. On PostgreSQL, a transaction sees only the rows of the organizations that it has admitted."""

from pathlib import Path

import sqlalchemy as sa

SERIES = "files"
VERSIONS = Path(__file__).with_name("versions")

metadata = sa.MetaData()

files = sa.Table(
    "files",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("uploader_id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("content_type", sa.Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("part_size", sa.BigInteger, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("due_at", sa.BigInteger, index=True),  # when it is collected, unless a record holds it then
    sa.Index("ix_files_organization", "organization_id", "due_at"),
)

blobs = sa.Table(
    "file_blobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("file_id", sa.Text),  # null once it is discarded
    sa.Column("part", sa.BigInteger, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("in_bucket", sa.Boolean, nullable=False),
    sa.Column("due_at", sa.BigInteger, index=True),  # when it is destroyed; null while it is a whole part of its file
    sa.Index("ix_file_blobs_organization", "organization_id", "due_at"),
    sa.Index("ix_file_blobs_file", "file_id", "due_at"),
)
"""The bytes of one part of a file. Each attempt to send a part has its own, so none is ever overwritten."""

chunks = sa.Table(
    "file_chunks",
    metadata,
    sa.Column("blob_id", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

links = sa.Table(
    "file_links",
    metadata,
    sa.Column("table_id", sa.BigInteger, primary_key=True),
    sa.Column("record_id", sa.Text, primary_key=True),
    sa.Column("field_id", sa.BigInteger, primary_key=True),
    sa.Column("file_id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),  # the file's, which inside the wall is the record's too
    sa.Index("ix_file_links_file", "file_id", "table_id", "field_id"),
)
"""Only a write that may use a file makes one, so an id that reaches a column in any other way gives no access."""

attachments = sa.Table(
    "file_attachments",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("table_id", sa.BigInteger, nullable=False),
    sa.Column("record_id", sa.Text, nullable=False),
    sa.Column("file_id", sa.Text, nullable=False),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("description", sa.Text),
    sa.Column("created_at", sa.Text, nullable=False),
    sa.Column("created_by", sa.Text),
    sa.Column("updated_at", sa.Text, nullable=False),
    sa.Column("updated_by", sa.Text),
    sa.Index("ix_file_attachments_record", "record_id", "organization_id", "id"),
    sa.Index("ix_file_attachments_file", "file_id", "table_id"),
    sa.Index("ix_file_attachments_table", "table_id", "record_id", "organization_id"),
    sa.Index("ix_file_attachments_organization", "organization_id", "id"),
)
