"""ItemService: its writes, on top of its reads."""

from tenon.metadata.v1 import items_pb2 as pb
from tenon_metadata.commands import authoring, drafts, reverts
from tenon_metadata.commands.addresses import Address
from tenon_metadata.commands.preconditions import Precondition
from tenon_metadata.ledger.entries import Draft
from tenon_metadata.servicers.parameters import choice
from tenon_metadata.servicers.reading import ItemReads
from tenon_metadata.writing.path import WriteResult
from tenon_model import jsontext
from tenon_model.keys import Key
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class ItemServicer(ItemReads):
    """The handlers of ItemService."""

    def save_item(self, request: pb.SaveItemRequest, call: Call) -> pb.SaveItemResponse:
        address = Address.of(request.type, request.name, request.package_id)
        body = jsontext.parse_document(request.item.text, "The item")
        precondition = Precondition(request.if_match, request.if_none_match)
        if choice("mode", request.mode, "publish", "draft") == "publish":
            return self._environment.write(
                call,
                "save",
                request.options,
                lambda edit: authoring.save_item(edit, address, body, precondition),
                _saved,
            )
        return self._environment.write(
            call, "save", request.options, lambda edit: drafts.save_draft(edit, address, body, precondition), _drafted
        )

    def delete_item(self, request: pb.DeleteItemRequest, call: Call) -> pb.DeleteItemResponse:
        address, precondition = (
            Address.of(request.type, request.name, request.package_id),
            Precondition(request.if_match),
        )
        command = (
            drafts.discard_draft
            if choice("state", request.state, "active", "draft") == "draft"
            else authoring.delete_item
        )
        return self._environment.write(
            call,
            "delete",
            request.options,
            lambda edit: command(edit, address, precondition, drop_storage=request.drop_storage),
            _deleted,
        )

    def publish_item(self, request: pb.PublishItemRequest, call: Call) -> pb.SaveItemResponse:
        address = Address.of(request.type, request.name, request.package_id)
        return self._environment.write(
            call,
            "apply",
            request.options,
            lambda edit: drafts.publish_item(
                edit, address, Precondition(request.if_match), follow=request.follow_renames
            ),
            _saved,
        )

    def rollback_item(self, request: pb.RollbackItemRequest, call: Call) -> pb.SaveItemResponse:
        address = Address.of(request.type, request.name, request.package_id)

        def answer(written: WriteResult[Key]) -> pb.SaveItemResponse:
            response = _saved(written)
            response.restored_from_version = request.to_version
            return response

        return self._environment.write(
            call,
            "rollback",
            request.options,
            lambda edit: reverts.rollback_item(edit, address, request.to_version, Precondition(request.if_match)),
            answer,
        )

    def toggle_item(self, request: pb.ToggleItemRequest, call: Call) -> pb.ToggleItemResponse:
        address = Address.of(request.type, request.name, request.package_id)
        enabled = request.enabled or not request.HasField("enabled")
        return self._environment.write(
            call,
            "toggle",
            request.options,
            lambda edit: authoring.toggle_item(edit, address, enabled),
            lambda written: pb.ToggleItemResponse(name=request.name, enabled=enabled, receipt=written.receipt),
        )


def _drafted(written: WriteResult[Draft]) -> pb.SaveItemResponse:
    return pb.SaveItemResponse(
        success=True,
        version=written.result.content.checksum,
        seq=written.receipt.plan.revision,
        state="draft",
        message=_told(written, f"The draft of the {written.result.key} is saved."),
        receipt=written.receipt,
    )


def _deleted(written: WriteResult[bool]) -> pb.DeleteItemResponse:
    return pb.DeleteItemResponse(
        success=True,
        reset=written.result,
        seq=written.receipt.plan.revision,
        message=_told(written, "Removed." if written.result else "There was nothing to remove."),
        receipt=written.receipt,
    )


def _saved(written: WriteResult[Key]) -> pb.SaveItemResponse:
    entry = written.entry(written.result)
    grantable = entry.key.type == "permission" and not written.receipt.dry_run
    return pb.SaveItemResponse(
        success=True,
        version=entry.live.checksum,
        seq=entry.revision,
        state="active",
        message=_told(written, f"The {entry.key} is live."),
        projection_applied=to_json({"success": True}) if grantable else None,
        receipt=written.receipt,
    )


def _told(written: WriteResult[object], outcome: str) -> str:
    return "This was a dry run, and nothing was stored." if written.receipt.dry_run else outcome
