from tenon_rpc.services import SERVICES
from tests.support.artifacts import artifact, installed, release, request, stock
from tests.support.items import a_view
from tests.support.processes import Deployment
from tests.support.stack import example, ok, refused


def test_publishing_and_installing_work_with_each_service_in_its_own_process(tmp_path, postgres):
    urls = dict.fromkeys(SERVICES, postgres.create_database()) | {"marketplace": postgres.create_database()}
    with Deployment(tmp_path, database_urls=urls, forked=True) as deployment:
        operator = deployment.sign_in()
        stock(operator, example("library"), example("library-fines"))
        refused(release(operator, artifact("shop", viewItems=[a_view("nothing.all")])), 422, "INVALID_METADATA")
        assert ok(request(operator, "library-fines"))["seeded"]["inserted"] == 13
        assert installed(operator) == {"library": "1.1.0", "library-fines": "1.1.0"}
