import { useState } from "preact/hooks";
import { api } from "../api/client";
import { refresh } from "../app/loading";
import { link } from "../app/router";
import { Form, type Values } from "../ui/Form";
import { Checkbox, Input, NewPassword } from "../ui/inputs";
import { Notice } from "../ui/states";
import { Entry } from "./Entry";

/** With a mailed link's token it sets a password. Without one it asks for such a link. */
export function ResetPassword({ token }: { token: string }) {
  const [outcome, setOutcome] = useState("");

  async function request(values: Values) {
    await api.post("/auth/request-password-reset", { email: values("email") });
    setOutcome("If that address has an account, a link is on its way. It works for an hour.");
  }

  async function reset(values: Values) {
    const answer = await api.post("/auth/reset-password", {
      token,
      newPassword: values("newPassword"),
      newAccount: !!values("newAccount"),
    });
    history.replaceState(null, "", location.pathname);
    refresh();
    setOutcome(
      answer.newAccount
        ? `${answer.email} has a new account with this password.`
        : `The password of ${answer.email} is changed. Its sessions and API keys have ended.`,
    );
  }

  return (
    <Entry title="Reset your password">
      {outcome ? (
        <>
          <Notice tone="good">{outcome}</Notice>
          <a class="button" href={link()}>
            Sign in
          </a>
        </>
      ) : token ? (
        <Form
          submit="Set password"
          onSubmit={reset}
          beside={
            <a class="button quiet" href={link("reset-password")}>
              Ask for another link
            </a>
          }
        >
          <NewPassword />
          <Checkbox name="newAccount" label="Someone else signed up with my address. Give me an account of my own." />
        </Form>
      ) : (
        <Form
          submit="Send me a link"
          onSubmit={request}
          beside={
            <a class="button quiet" href={link()}>
              Back to signing in
            </a>
          }
        >
          <Input label="Email" name="email" inputMode="email" autocomplete="username" autocapitalize="none" required />
        </Form>
      )}
    </Entry>
  );
}
