import { useState } from "preact/hooks";
import { api } from "../api/client";
import { refresh } from "../app/loading";
import { CONSOLE } from "../app/router";
import { useViewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { Notice } from "../ui/states";
import { Entry } from "./Entry";
import { signOut } from "./signOut";

export function VerifyEmail({ token }: { token: string }) {
  const { user } = useViewer();
  const [proved, setProved] = useState<string>();

  async function verify() {
    setProved((await api.post("/auth/verify-email", { token })).user?.email);
    refresh();
  }

  return (
    <Entry title="Confirm your address" about={proved ? undefined : `You are signed in as ${user.email}.`}>
      {proved ? (
        <>
          <Notice tone="good">{proved} is confirmed as your address.</Notice>
          <a class="button primary" href={CONSOLE}>
            Open the apps
          </a>
        </>
      ) : (
        <Form
          submit="Confirm"
          onSubmit={verify}
          beside={
            <Button kind="quiet" onClick={signOut}>
              Use another account
            </Button>
          }
        />
      )}
    </Entry>
  );
}
