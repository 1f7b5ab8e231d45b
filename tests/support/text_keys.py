"""Looks at text keys behind the services' backs."""

from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_metadata.integrity import check_integrity
from tenon_model.objects.layout import Layout
from tenon_store.backends import backend_of
from tenon_store.backup.records import layouts
from tenon_store.tables import catalog, ddl, row_security
from tenon_store.tables.text_keys import is_key_column


def checked(stack):
    """The problems and the warnings of `tenon check`."""
    peers = stack.peer(RegistryServiceStub), stack.peer(ResolverServiceStub)
    return check_integrity(stack.node.database("environment"), *peers)[1:]


def key_values(stack):
    with stack.node.database("environment").read() as tx:
        row_security.admit_all(tx)
        return [
            tx.exec_driver_sql(f"SELECT {column} FROM {layout.physical}").all()
            for layout in layouts(tx)
            for column in filter(is_key_column, backend_of(tx).schema.columns(tx, layout.physical))
        ]


def without_keys(stack, name, field, replaced):
    """Leaves the object's table as 0.1.0 had it, with some values of a field replaced by others of their length."""
    with stack.node.database("environment").write() as tx:
        row_security.admit_all(tx)
        layout = Layout.load(tx.execute(catalog.tables.select().filter_by(object=name)).one().layout)
        table, column = layout.physical, layout.columns[field].physical
        for index_name, index in ddl.real_indexes(tx, layout).items():
            ddl.drop_index(tx, index_name)
            if index_name in layout.indexes:
                plain = tuple(each for each in index.columns if not is_key_column(each))
                ddl.create_index(tx, table, index_name, ddl.TableIndex(index.fields, plain, index.unique, index.sparse))
        for each in filter(is_key_column, backend_of(tx).schema.columns(tx, table)):
            ddl.drop_column(tx, table, each)
        for old, new in replaced.items():
            tx.exec_driver_sql(f"UPDATE {table} SET {column} = '{new}' WHERE {column} = '{old}'")
        tx.execute(catalog.key_versions.delete())
        tx.commit()
