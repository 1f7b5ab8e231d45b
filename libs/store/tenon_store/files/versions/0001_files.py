"""Files, their bytes, and the records that hold them."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_SCOPE = "nullif(current_setting('tenon.scope', true), '')"
_ADMITTED = (
    f"CASE WHEN (SELECT {_SCOPE} = '*') THEN true"
    f" ELSE organization_id = ANY(ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '*')::json))) END"
)


def upgrade() -> None:
    is_postgres = op.get_bind().dialect.name == "postgresql"
    # As in a record table. An index serves no comparison with a column of another collation.
    text = sa.Text(collation="C" if is_postgres else None)
    op.create_table(
        "files",
        sa.Column("id", text, primary_key=True),
        sa.Column("organization_id", text, nullable=False),
        sa.Column("uploader_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("content_type", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("part_size", sa.BigInteger, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger, index=True),
        sa.Index("ix_files_organization", "organization_id", "due_at"),
    )
    op.create_table(
        "file_blobs",
        sa.Column("id", text, primary_key=True),
        sa.Column("organization_id", text, nullable=False),
        sa.Column("file_id", text),
        sa.Column("part", sa.BigInteger, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("in_bucket", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.BigInteger, index=True),
        sa.Index("ix_file_blobs_organization", "organization_id", "due_at"),
        sa.Index("ix_file_blobs_file", "file_id", "due_at"),
    )
    op.create_table(
        "file_chunks",
        sa.Column("blob_id", text, primary_key=True),
        sa.Column("position", sa.BigInteger, primary_key=True),
        sa.Column("organization_id", text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "file_links",
        sa.Column("table_id", sa.BigInteger, primary_key=True),
        sa.Column("record_id", text, primary_key=True),
        sa.Column("field_id", sa.BigInteger, primary_key=True),
        sa.Column("file_id", text, primary_key=True),
        sa.Column("organization_id", text, nullable=False),
        sa.Index("ix_file_links_file", "file_id", "table_id", "field_id"),
    )
    op.create_table(
        "file_attachments",
        sa.Column("id", text, primary_key=True),
        sa.Column("organization_id", text, primary_key=True),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        sa.Column("record_id", text, nullable=False),
        sa.Column("file_id", text, nullable=False),
        sa.Column("file_name", text, nullable=False),
        sa.Column("description", text),
        sa.Column("created_at", text, nullable=False),
        sa.Column("created_by", text),
        sa.Column("updated_at", text, nullable=False),
        sa.Column("updated_by", text),
        sa.Index("ix_file_attachments_record", "record_id", "organization_id", "id"),
        sa.Index("ix_file_attachments_file", "file_id", "table_id"),
        sa.Index("ix_file_attachments_table", "table_id", "record_id", "organization_id"),
        sa.Index("ix_file_attachments_organization", "organization_id", "id"),
    )
    if is_postgres:
        op.execute("ALTER TABLE file_chunks ALTER COLUMN data SET STORAGE EXTERNAL")  # most files do not compress
        for table in ("files", "file_blobs", "file_chunks", "file_links", "file_attachments"):
            op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
            op.execute(f"CREATE POLICY wall ON {table} USING ({_ADMITTED})")
