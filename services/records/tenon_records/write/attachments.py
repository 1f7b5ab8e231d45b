"""Stores the rows of `sys_attachment`."""

from tenon_model import files
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import AUDIT, ID, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import not_found
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import admits
from tenon_records.write.files import CallerFiles
from tenon_records.write.unit import UnitOfWork
from tenon_store.backends.base.dialect import RowLock
from tenon_store.files import holders
from tenon_store.files.entries import DESCRIPTION_BYTES, FILES
from tenon_store.files.tables import attachments
from tenon_store.sql.fragments import bound, joined
from tenon_store.usage import counts
from tenon_store.usage.counts import Usage

_FIXED = ("parent_object", "parent_id", "file_id")


class Attachments:
    """The store of attachments. To add one, the caller must be able to update its record and read its file."""

    def __init__(self, unit: UnitOfWork, accessor: ObjectAccessor) -> None:
        self._unit, self._accessor = unit, accessor

    def insert(self, values: Document) -> list[FieldError]:
        unit, file_id = self._unit, values["file_id"]
        parent, organization = self._parent(values["parent_object"], values["parent_id"], values[ORGANIZATION])
        file = CallerFiles(unit, self._accessor).usable([file_id]).get(file_id)
        if file is None or file.organization_id != organization:
            return [FieldError("file_id", "reference_not_found", "File names no file that you may use here")]
        row = {name: values.get(name) for name in (ID, "file_id", "description", *AUDIT)} | {
            ORGANIZATION: organization,
            "table_id": parent.object.rows.layout.table_id,
            "record_id": values["parent_id"],
            "file_name": files.checked_name(values.get("file_name") or file.name),
        }
        unit.tx.execute(attachments.insert(), row)
        holders.claim(unit.tx, [file_id])
        counts.add(unit.tx, organization, FILES, Usage(records=DESCRIPTION_BYTES))
        unit.scope.principal.quotas.require_room(unit.tx, organization)
        return []

    def update(self, previous: Document, values: Document) -> list[FieldError]:
        if moved := [name for name in _FIXED if values.get(name, previous[name]) != previous[name]]:
            return [FieldError(moved[0], "readonly", "An attachment keeps its record and its file. Add another")]
        changed = {name: value for name, value in values.items() if name not in _FIXED}
        if "file_name" in changed:
            changed["file_name"] = files.checked_name(changed["file_name"] or "")
        own = attachments.update().filter_by(id=previous[ID], organization_id=previous[ORGANIZATION])
        self._unit.tx.execute(own.values(changed))
        return []

    def delete(self, previous: Document) -> None:
        own = (attachments.c.id == previous[ID]) & (attachments.c.organization_id == previous[ORGANIZATION])
        holders.detach(self._unit.tx, own)

    def _parent(self, name: str, record_id: str, organization: str) -> tuple[ObjectAccessor, str]:
        """The record stays until the transaction ends. Inside the wall, it decides the organization."""
        unit, statements = self._unit, self._unit.statements
        unit.object(name)
        parent = unit.scope.enter(name, "get")
        if not parent.object.definition.takes_attachments:
            message = f"{quoted(name)} takes no attachments. Its author can set `enable.files`."
            raise TenonError(Reason.FILES_DISABLED, message, object=name)
        owner = parent.object.columns[ORGANIZATION] if parent.object.definition.walled else bound(organization)
        columns = joined(", ", [owner, admits(parent, Purpose.UPDATE)])
        rows = statements.select(parent, Purpose.READ, columns, statements.among([record_id]), RowLock.KEEP)
        if not rows or (parent.hooks.on_find and not unit.hooks.readable(parent, [record_id])):
            raise not_found(parent, record_id)
        if not rows[0][1]:
            message = f"To attach a file, you must be able to update this {quoted(name)} record. Ask its owner."
            raise parent.access.denial(message)
        return parent, rows[0][0]
