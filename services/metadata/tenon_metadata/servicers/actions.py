"""ActionActivationService."""

from tenon.metadata.v1 import actions_pb2 as pb
from tenon_metadata.commands import authoring
from tenon_metadata.commands.addresses import Address
from tenon_metadata.environment import Environment
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.items.actions import item_names, object_of
from tenon_model.items.types import ITEM_TYPES, check_name
from tenon_rpc.call import Call

_ACTION = ITEM_TYPES["action"]


class ActionActivationServicer:
    """The handlers of ActionActivationService."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def toggle_action(self, request: pb.ToggleActionRequest, call: Call) -> pb.ToggleActionResponse:
        check_name(ITEM_TYPES["object"], request.object)
        check_name(_ACTION, request.name)
        enabled = request.enabled or not request.HasField("enabled")
        return self._environment.write(
            call,
            "toggle",
            request.options,
            lambda edit: _toggle(edit, request.object, request.name, enabled),
            lambda written: pb.ToggleActionResponse(
                name=request.name, object_name=request.object, enabled=enabled, receipt=written.receipt
            ),
        )


def _toggle(edit: Edit, object_name: str, name: str, enabled: bool) -> Outcome[None]:
    for item_name in item_names(object_name, name):
        holders = edit.ledger.holders(_ACTION.name, item_name)
        declaring = [owner for owner, entry in holders.items() if object_of(entry.live.document()) == object_name]
        for package_id in declaring:
            authoring.toggle_item(edit, Address(_ACTION, item_name, package_id), enabled)
        if declaring:
            return Outcome(None)
    message = (
        f"No item declares the action {quoted(name)} on {quoted(object_name)}. "
        "One that stands only inside a saved object has no switch: save it as an item, or remove it there."
    )
    raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
