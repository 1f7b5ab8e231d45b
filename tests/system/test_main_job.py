"""Install an app, refuse a second owner for its objects, and find it all again after `kill -9`."""

import pytest

from tenon.metadata.v1.items_pb2 import SaveItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tenon.registry.v1.registry_pb2 import GetObjectOwnerRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_model.errors import Reason, TenonError
from tenon_rpc.messages import to_json
from tests.support.items import P, Q, an_artifact, an_object, create_package, install, item, names, put, rows, save
from tests.support.processes import DEFAULT_WORKERS, Deployment, tenon
from tests.support.stack import EXAMPLES, OPERATOR, PASSWORD, example, refused

LIBRARY, FINES = "com.example.library", "com.example.library-fines"


@pytest.mark.parametrize("shape", ["one process on SQLite", "a process for each service on PostgreSQL"])
def test_the_main_job(request, tmp_path, shape):
    urls = None
    if "PostgreSQL" in shape:
        postgres = request.getfixturevalue("postgres")
        urls = {name: postgres.create_database() for name in ("identity", "marketplace", "metadata", "automation")}
        urls["records"] = urls["metadata"]
    settings = {"OS_PLATFORM_OWNER_EMAIL": OPERATOR, "OS_PLATFORM_OWNER_PASSWORD": PASSWORD}
    with Deployment(
        tmp_path, ["--package", EXAMPLES / "library.json"], urls, **settings | DEFAULT_WORKERS
    ) as deployment:
        operator = deployment.sign_in()
        assert install(operator, example("library-fines"))["seeded"]["inserted"] == 2
        assert item(operator, "object", "library_loan")["fields"]["fines_waived"]["_packageId"] == FINES
        assert len(names(operator, "view", package=FINES)) == 2
        loans = {loan["id"] for loan in rows(operator, "library_loan")}
        assert len(loans) == 3
        assert {fine["loan"] for fine in rows(operator, "fines_fine")} <= loans
        owner = operator.stub(RegistryServiceStub).GetObjectOwner(GetObjectOwnerRequest(object="library_loan"))
        assert (owner.package_id, owner.managed, owner.extended_by) == (LIBRARY, True, [FINES])

        create_package(operator, P)
        create_package(operator, Q)
        save(operator, "object", an_object("gadget"), P)
        assert (
            refused(put(operator, "object", an_object("gadget"), Q), 422, "OBJECT_OVERLAY_PACKAGE_MISMATCH")[
                "ownerPackageId"
            ]
            == P
        )
        with pytest.raises(TenonError) as refusal:
            operator.stub(ItemServiceStub).SaveItem(
                SaveItemRequest(
                    type="object", name="library_book", package_id=Q, item=to_json(an_object("library_book"))
                )
            )
        assert refusal.value.reason is Reason.NOT_OVERRIDABLE
        rival = {"manifest": an_artifact("com.example.rival", objects=[an_object("library_book")])}
        assert (
            refused(operator.post("/marketplace/install-local", rival), 422, "OBJECT_OWNERSHIP_CONFLICT")[
                "ownerPackageId"
            ]
            == LIBRARY
        )

        paths = ("/changes", "/meta/object", "/data/library_book")
        before = [operator.get(path).json() for path in paths]
        for process in deployment.processes.values():
            process.kill()
        for process in deployment.processes.values():
            process.start()
        deployment.wait_until_ready()
        assert [operator.get(path).json() for path in paths] == before

        checked = tenon(
            "check",
            "--data",
            deployment.data,
            **(deployment.settings | {"OS_DATABASE_URL": urls["metadata"]} if urls else {}),
        )
        assert (checked.returncode, checked.stdout) == (
            0,
            "The ledger, the registry and the tables agree at revision 5.\n",
        )
        assert {process.stop() for process in deployment.processes.values()} == {0}
