from tests.support.stack import OPERATOR, PASSWORD, ok, refused

CHOSEN = "a password of their own"


def test_a_first_password_that_must_be_changed_opens_nothing_else_and_then_nothing(stack):
    stack.restart(OS_PLATFORM_OWNER_MUST_CHANGE_PASSWORD="true", OS_PLATFORM_OWNER_EMAIL=f"{OPERATOR},new@example.com")
    for email in (OPERATOR, "new@example.com"):
        early, operator = stack.sign_in(email), stack.sign_in(email)
        refused(operator.get("/packages"), 403, "PASSWORD_EXPIRED")
        ok(operator.post("/auth/change-password", {"currentPassword": PASSWORD, "newPassword": CHOSEN}))
        refused(early.get("/packages"), 401, "UNAUTHENTICATED")
    stack.restart()
    ok(stack.sign_in(OPERATOR, CHOSEN).get("/packages"))
    answer = stack.client().post("/auth/sign-in/email", {"email": OPERATOR, "password": PASSWORD})
    refused(answer, 401, "INVALID_EMAIL_OR_PASSWORD")
