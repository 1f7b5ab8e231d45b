"""AutomationService."""

from tenon.metadata.v1 import automation_pb2 as pb
from tenon.metadata.v1 import items_pb2
from tenon.metadata.v1.writes_pb2 import WriteOptions
from tenon_metadata.commands import authoring, flows
from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.preconditions import Precondition
from tenon_metadata.environment import Environment
from tenon_metadata.servicers.items import ItemServicer
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Command, Outcome
from tenon_metadata.writing.path import WriteResult
from tenon_model import jsontext
from tenon_model.errors import Issue, Reason, TenonError, refusal
from tenon_model.items.flows import is_enabled, trigger_kind
from tenon_model.jsontext import Document
from tenon_model.keys import Key
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class AutomationServicer:
    """The handlers of AutomationService."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._items = ItemServicer(environment)

    def list_flows(self, request: pb.ListFlowsRequest, call: Call) -> pb.ListFlowsResponse:
        names = [flow["name"] for flow in self._flows(call)]
        return pb.ListFlowsResponse(flows=names, total=len(names))

    def get_flow(self, request: pb.GetFlowRequest, call: Call) -> pb.Flow:
        found = self._items.get_item(items_pb2.GetItemRequest(type="flow", name=request.name), call)
        return pb.Flow(flow=to_json(flows.with_defaults(jsontext.load(found.item.text))))

    def get_status(self, request: pb.GetStatusRequest, call: Call) -> pb.GetStatusResponse:
        statuses = [
            pb.FlowStatus(
                name=flow["name"],
                status=str(flow["status"]),
                enabled=is_enabled(flow),
                bound=is_enabled(flow) and bool(trigger_kind(flow)),
                trigger_type=trigger_kind(flow),
            )
            for flow in map(flows.with_defaults, self._flows(call))
        ]
        return pb.GetStatusResponse(flows=statuses, total=len(statuses))

    def create_flow(self, request: pb.CreateFlowRequest, call: Call) -> pb.Flow:
        flow = jsontext.parse_document(request.flow.text, "The flow")
        address = _new_address(flow.get("name"), request.package_id)
        if flow.get("_provenance") == "package":
            issue = Issue("_provenance", "only an install makes a package's flow. Clone that flow, or leave this out.")
            raise refusal(Reason.INVALID_METADATA, "The flow cannot be created", [issue])
        return self._save(call, request.options, lambda edit: flows.create_flow(edit, address, flow))

    def update_flow(self, request: pb.UpdateFlowRequest, call: Call) -> pb.Flow:
        address, body = (
            Address.of("flow", request.name, request.package_id),
            jsontext.parse_document(request.flow.text, "The flow"),
        )
        flow = body["definition"] if "nodes" not in body and isinstance(body.get("definition"), dict) else body
        return self._save(
            call, request.options, lambda edit: flows.update_flow(edit, address, flow, Precondition(request.if_match))
        )

    def delete_flow(self, request: pb.DeleteFlowRequest, call: Call) -> pb.DeleteFlowResponse:
        address = Address.of("flow", request.name)

        def delete(edit: Edit) -> Outcome[bool]:
            authoring.existing_item(edit.ledger, address)
            return authoring.delete_item(edit, address, Precondition(request.if_match), drop_storage=False)

        return self._environment.write(
            call,
            "delete",
            request.options,
            delete,
            lambda written: pb.DeleteFlowResponse(name=request.name, deleted=True, receipt=written.receipt),
        )

    def clone_flow(self, request: pb.CloneFlowRequest, call: Call) -> pb.Flow:
        source, address = Address.of("flow", request.source), _new_address(request.name, request.package_id)
        if not request.label.strip():
            raise _missing("label")
        return self._save(call, request.options, lambda edit: flows.clone_flow(edit, source, address, request.label))

    def toggle_flow(self, request: pb.ToggleFlowRequest, call: Call) -> items_pb2.ToggleItemResponse:
        enabled = request.enabled if request.HasField("enabled") else None
        return self._items.toggle_item(
            items_pb2.ToggleItemRequest(type="flow", name=request.name, enabled=enabled, options=request.options), call
        )

    def _flows(self, call: Call) -> list[Document]:
        found: list[Document] = jsontext.load(
            self._items.list_items(items_pb2.ListItemsRequest(type="flow"), call).items.text
        )
        return found

    def _save(self, call: Call, options: WriteOptions, command: Command[Key]) -> pb.Flow:
        try:
            return self._environment.write(call, "save", options, command, _saved)
        except TenonError as error:
            if error.reason is not Reason.INVALID_METADATA:
                raise
            fields = [
                {"field": issue["path"], "code": issue["code"], "message": issue["message"]}
                for issue in error.details["issues"]
            ]
            raise TenonError(Reason.VALIDATION_FAILED, error.message, fields=fields) from None


def _saved(written: WriteResult[Key]) -> pb.Flow:
    flow = flows.with_defaults(written.entry(written.result).live.document())
    return pb.Flow(flow=to_json(flow), receipt=written.receipt)


def _new_address(name: object, package: str) -> Address:
    if not name or not isinstance(name, str):
        raise _missing("name")
    return Address.of("flow", name, package)


def _missing(key: str) -> TenonError:
    fields = [{"field": key, "code": "required", "message": "is required, as text"}]
    return TenonError(Reason.VALIDATION_FAILED, f"The flow needs a `{key}`, as text.", fields=fields)
