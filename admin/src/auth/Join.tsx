import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Identity } from "../api/types";
import { refresh, useResource } from "../app/loading";
import { CONSOLE, link } from "../app/router";
import type { Viewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { Form, type Values } from "../ui/Form";
import { words } from "../ui/format";
import { Input, NewPassword } from "../ui/inputs";
import { Loaded, Notice } from "../ui/states";
import { act } from "../ui/Toast";
import { Entry } from "./Entry";
import { ProviderButtons, ProviderFailure } from "./Providers";
import { SignIn } from "./SignIn";
import { signOut } from "./signOut";

interface Props {
  /** The invitation's secret. */
  token: string;
  viewer: Viewer | null;
}

function Answer({
  token,
  viewer,
  invitation,
  onAnswered,
}: Props & { invitation: Identity<"InvitationDetails">; onAnswered: (joined: boolean) => void }) {
  const [hasAccount, setHasAccount] = useState(invitation.hasAccount ?? false);
  const providers = useResource(() => api.get("/auth/config")).loaded?.value.socialProviders ?? [];
  const { email } = invitation;

  async function answer(joined: boolean) {
    await api.post(`/auth/organization/${joined ? "accept" : "reject"}-invitation`, { invitationId: token });
    onAnswered(joined);
  }

  async function signUp(values: Values) {
    await api.post("/auth/sign-up/email", {
      email,
      name: values("name"),
      password: values("newPassword"),
      invitationId: token,
    });
    await answer(true).finally(refresh);
  }

  if (viewer && viewer.user.email !== email) {
    return (
      <>
        <Notice tone="warn">
          You are signed in as {viewer.user.email}, and the invitation is for another address.
        </Notice>
        <Button onClick={signOut}>Sign out</Button>
      </>
    );
  }
  if (viewer)
    return (
      <Form
        submit="Join"
        onSubmit={() => answer(true).then(refresh)}
        beside={
          <Button kind="quiet" onClick={() => act(() => answer(false))}>
            Decline
          </Button>
        }
      />
    );
  return (
    <>
      {hasAccount ? (
        <SignIn email={email} />
      ) : (
        <>
          <ProviderFailure />
          <Form submit="Create account and join" onSubmit={signUp}>
            <Input label="Your name" name="name" autocomplete="name" required />
            <NewPassword label="Password" />
          </Form>
          <ProviderButtons providers={providers} />
        </>
      )}
      <Button kind="quiet" onClick={() => setHasAccount(!hasAccount)}>
        {hasAccount ? "I have no account" : "I already have an account"}
      </Button>
    </>
  );
}

export function Join(props: Props) {
  const resource = useResource(() => api.post("/auth/organization/get-invitation", { id: props.token }));
  const [joined, setJoined] = useState<boolean>();
  const invitation = resource.loaded?.value;
  if (joined === false)
    return (
      <Entry title="Invitation declined">
        <a class="button" href={link()}>
          Go on
        </a>
      </Entry>
    );
  if (joined)
    return (
      <Entry title={`Welcome to ${invitation?.organizationName}`}>
        <a class="button primary" href={CONSOLE}>
          Open the apps
        </a>
      </Entry>
    );
  return (
    <Entry
      title={invitation ? `Join ${invitation.organizationName}` : "Invitation"}
      about={
        invitation &&
        `${invitation.inviterEmail} invited ${invitation.email} as ${words(invitation.role ?? "").toLowerCase()}.`
      }
    >
      {resource.error?.code === "RESOURCE_NOT_FOUND" ? (
        <Notice tone="bad">This invitation has been used, withdrawn or has expired. Ask for a new one.</Notice>
      ) : (
        <Loaded resource={resource}>
          {(loaded) => <Answer {...props} invitation={loaded} onAnswered={setJoined} />}
        </Loaded>
      )}
    </Entry>
  );
}
