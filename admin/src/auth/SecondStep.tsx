import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../api/client";
import { link, queryParameter } from "../app/router";
import { Button } from "../ui/Button";
import { Form, type Values } from "../ui/Form";
import { Input } from "../ui/inputs";
import { Entry } from "./Entry";

/** Asks for the second factor of a sign-in, whose challenge is in a cookie. */
export function SecondStep({ onPassed, beside }: { onPassed: () => void; beside: ComponentChildren }) {
  const [backup, setBackup] = useState(false);
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => box.current?.querySelector("input")?.focus(), []);

  async function verify(values: Values) {
    await api.post(`/auth/two-factor/${backup ? "verify-backup-code" : "verify-totp"}`, {
      code: values("code").replace(/\s/g, ""),
    });
    onPassed();
  }

  const other = (
    <Button kind="quiet" onClick={() => setBackup(!backup)}>
      {backup ? "Use your authenticator app" : "Use a backup code"}
    </Button>
  );
  return (
    <div ref={box}>
      <Form
        submit="Verify"
        onSubmit={verify}
        beside={
          <>
            {beside}
            {other}
          </>
        }
      >
        <Input
          label={backup ? "Backup code" : "Code"}
          name="code"
          inputMode={backup ? "text" : "numeric"}
          autocomplete="one-time-code"
          required
          hint={backup ? "Each works once." : "The six digits that your authenticator app shows."}
        />
      </Form>
    </div>
  );
}

/** Goes on to `next`, but never to another site. */
function goOn() {
  const next = new URL(queryParameter("next") || link(), location.origin);
  location.replace(next.origin === location.origin && next.protocol === location.protocol ? next.href : link());
}

/** Where a provider's sign-in ends if the account has a second factor. */
export const SecondStepPage = () => (
  <Entry title="One more step">
    <SecondStep
      onPassed={goOn}
      beside={
        <a class="button quiet" href={link()}>
          Start again
        </a>
      }
    />
  </Entry>
);
