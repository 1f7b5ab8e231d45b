"""Accounts, and what they may do."""

from collections.abc import Mapping

import msgspec

from tenon.api.v1.json_pb2 import Json
from tenon.identity.v1 import accounts_pb2 as pb
from tenon.identity.v1.user_pb2 import Receipt, UserSummary
from tenon.registry.v1.registry_pb2 import GetRightsRequest
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.authentication import accounts, throttle
from tenon_identity.authentication.single_sign_on import SingleSignOn
from tenon_identity.servicers.messages import given, to_user
from tenon_identity.store import IdentityContext, Row
from tenon_model import jsontext, rights
from tenon_model.items.permissions import ANY_OBJECT, ObjectPermission, PermissionSet
from tenon_model.objects.platform import PLATFORM_OBJECTS
from tenon_model.objects.platform_views import VIEWS
from tenon_model.shapes import Shape
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json

_READ = ObjectPermission.model_validate({"allowRead": True})
_WRITE = ObjectPermission.model_validate(dict.fromkeys(("allowRead", "allowCreate", "allowEdit", "allowDelete"), True))


class AccountServicer(msgspec.Struct, frozen=True):
    """The handlers of AccountService."""

    context: IdentityContext
    registry: RegistryServiceStub
    sso: SingleSignOn
    sends_mail: bool

    def get_config(self, _request: pb.GetConfigRequest, _call: Call) -> pb.GetConfigResponse:
        posture = self.context.posture
        features = pb.GetConfigResponse.Features(
            organization=True,
            multi_org_enabled=posture.walled,
            tenancy_posture=posture,
            audience_posture="invite_only",
            two_factor=True,
            mail=self.sends_mail,
        )
        providers = [
            pb.GetConfigResponse.Provider(
                id=each.id,
                name=each.name or each.id,
                enabled=True,
                type="oidc",
                loopback_url=self.sso.loopback_url(each.id),
            )
            for each in self.sso.providers.values()
        ]
        return pb.GetConfigResponse(
            email_password=pb.GetConfigResponse.EmailPassword(enabled=True),
            features=features,
            sign_in=pb.GetConfigResponse.SignInOptions(social_providers=providers),
        )

    def get_bootstrap_status(self, _: pb.GetBootstrapStatusRequest, _call: Call) -> pb.GetBootstrapStatusResponse:
        return pb.GetBootstrapStatusResponse(has_owner=accounts.any_exist(self.context.database))

    def sign_up(self, request: pb.SignUpRequest, _call: Call) -> pb.SignUpResponse:
        token, user = accounts.sign_up(
            self.context.database, request.email, request.password, request.name, request.image, request.invitation_id
        )
        return pb.SignUpResponse(token=token, user=to_user(user))

    def create_user(self, request: pb.CreateUserRequest, call: Call) -> pb.CreateUserResponse:
        user, member, displaced = accounts.create_user(
            self.context.database,
            call.caller,
            request.email,
            request.password,
            request.name,
            must_change_password=given(request, "must_change_password", default=True),
        )
        return pb.CreateUserResponse(
            user=_summary(user),
            must_change_password=user.must_change_password,
            organization_id=member.organization_id if member else None,
            membership_created=member is not None,
            displaced_user=_summary(displaced) if displaced else None,
        )

    def update_user(self, request: pb.UpdateUserRequest, call: Call) -> Receipt:
        accounts.update(
            self.context.database, call.caller, jsontext.parse_document(request.changes.text or "{}", "The body")
        )
        return Receipt(status=True)

    def change_password(self, request: pb.ChangePasswordRequest, call: Call) -> pb.ChangePasswordResponse:
        user = accounts.change_password(
            self.context.database,
            call.caller,
            request.current_password,
            request.new_password,
            throttle.source_of(call.hops),
            end_other_sessions=request.revoke_other_sessions,
        )
        return pb.ChangePasswordResponse(user=to_user(user))

    def get_permissions(self, _request: pb.GetPermissionsRequest, call: Call) -> pb.GetPermissionsResponse:
        if not call.caller.user_id:
            return pb.GetPermissionsResponse(authenticated=False)
        request = GetRightsRequest(grants=call.caller.grants, with_documents=True, with_closed_objects=True)
        effective = self.registry.GetRights(request)
        sets = [PermissionSet.model_validate(jsontext.load(document.text)) for document in effective.documents]
        objects = rights.on_objects(sets)
        for closed in effective.closed_objects:
            if closed.name in objects or ANY_OBJECT in objects:
                granted = rights.on_object(sets, closed.name, private=closed.private)
                objects[closed.name] = rights.without(granted, closed.operations)
        if call.from_cookie:  # the console hides what is not listed, and no permission set decides on these
            objects |= {name: _READ if name in VIEWS else _WRITE for name in PLATFORM_OBJECTS}
        permissions = pb.Permissions(
            user_id=call.caller.user_id,
            tenant_id=call.caller.tenant_id or None,
            positions=effective.positions,
            permission_sets=effective.permission_sets,
            objects=_to_json(objects),
            fields=_to_json(rights.on_fields(sets)),
            system_permissions=effective.capabilities,
            tab_permissions=rights.on_tabs(sets),
        )
        return pb.GetPermissionsResponse(authenticated=True, permissions=permissions)


def _summary(user: Row) -> UserSummary:
    return UserSummary(id=user.id, name=user.name, email=user.email)


def _to_json(permissions: Mapping[str, Shape]) -> Json:
    return to_json({name: permission.model_dump(by_alias=True) for name, permission in permissions.items()})
