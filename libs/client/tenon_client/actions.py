"""An app's actions."""

from typing import Any

import grpc

from tenon.metadata.v1.actions_pb2 import ToggleActionRequest
from tenon.metadata.v1.actions_pb2_grpc import ActionActivationServiceStub
from tenon.records.v1.actions_pb2 import RunActionRequest
from tenon.records.v1.actions_pb2_grpc import ActionServiceStub
from tenon_client.connection import with_request_id
from tenon_client.documents import to_json
from tenon_model import jsontext
from tenon_model.jsontext import Document


class Actions:
    """Runs actions, and switches them. The object of an action that has none is `global`."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._actions, self._activation = ActionServiceStub(channel), ActionActivationServiceStub(channel)

    def run(
        self,
        object_name: str,
        name: str,
        record_id: str = "",
        *,
        params: Document | None = None,
        request_id: str | None = None,
    ) -> Any:
        """What a script returned, or the result of an update or of a flow's run."""
        request = RunActionRequest(object=object_name, name=name, record_id=record_id, params=to_json(params or {}))
        return jsontext.load(
            self._actions.RunAction(request, metadata=with_request_id(request_id)).result.text or "null"
        )

    def toggle(self, object_name: str, name: str, *, enabled: bool) -> None:
        self._activation.ToggleAction(ToggleActionRequest(object=object_name, name=name, enabled=enabled))
