"""Users, organizations, keys and grants, made through the API as their holders would make them."""

from tests.support.stack import PASSWORD, ok

ORGANIZATION = "/auth/organization"


def new_user(stack, name):
    """A signed-in client, which also has the user's `id` and `email`."""
    email = f"{name}@example.com"
    account = {"email": email, "password": PASSWORD, "name": name, "mustChangePassword": False}
    made = ok(stack.operator.post("/auth/admin/create-user", account))
    user = stack.sign_in(email)
    user.id, user.email = made["user"]["id"], email
    return user


def invite(inviter, email, **keys):
    """The invitation's id."""
    return ok(inviter.post(f"{ORGANIZATION}/invite-member", {"email": email, **keys}))["id"]


def accept(user, invitation_id):
    ok(user.post(f"{ORGANIZATION}/accept-invitation", {"invitationId": invitation_id}))
    return user


def signed_up(stack, email, invitation_id, password=PASSWORD):
    """Like `new_user`, but nobody has proved the address. The invitation is still pending."""
    account = {"email": email, "password": password, "name": "Invited", "invitationId": invitation_id}
    made = ok(stack.client().post("/auth/sign-up/email", account))
    user = stack.client(made["token"])
    user.id, user.email = made["user"]["id"], made["user"]["email"]
    return user


def invited_member(stack, inviter, email, password=PASSWORD):
    invitation_id = invite(inviter, email)
    return accept(signed_up(stack, email, invitation_id, password), invitation_id)


def new_organization(owner, name):
    """Its id. The owner's session acts for it from now on."""
    return ok(owner.post(f"{ORGANIZATION}/create", {"name": name, "slug": name}))["id"]


def activate(user, organization_id):
    ok(user.post(f"{ORGANIZATION}/set-active", {"organizationId": organization_id}))


def join(stack, user, organization_id, role="member"):
    """Has the operator add the user, who then acts for the organization."""
    body = {"userId": user.id, "organizationId": organization_id, "role": role}
    ok(stack.operator.post(f"{ORGANIZATION}/add-member", body))
    activate(user, organization_id)
    return user


def new_key(stack, user, **options):
    """A client that calls with a new API key of the user's, and has the key's `id`."""
    made = ok(user.post("/keys", options), 201)
    key = stack.client(made["key"])
    key.id = made["id"]
    return key


def grant(granter, user, name, organization_id=None, **dates):
    """The answer, whether it is a success or not."""
    body = {"user_id": user.id, "permission_set_id": name, "organization_id": organization_id, **dates}
    return granter.post("/data/sys_user_permission_set", body)


def permissions(client):
    return ok(client.get("/auth/me/permissions"))
