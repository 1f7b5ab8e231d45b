import { useState } from "preact/hooks";
import { api } from "../api/client";
import { refresh, useResource } from "../app/loading";
import { link } from "../app/router";
import { Button } from "../ui/Button";
import { Form, type Values } from "../ui/Form";
import { Input } from "../ui/inputs";
import { Entry } from "./Entry";
import { ProviderButtons, ProviderFailure } from "./Providers";
import { SecondStep } from "./SecondStep";

/** A password or a provider, and then a code if the account asks for one. The address stays as it is. */
export function SignIn({ email }: { email?: string }) {
  const config = useResource(() => api.get("/auth/config")).loaded?.value;
  const [challenged, setChallenged] = useState(false);

  async function signIn(values: Values) {
    const answer = await api.post("/auth/sign-in/email", { email: values("email"), password: values("password") });
    if (answer.twoFactorRedirect) setChallenged(true);
    else refresh();
  }

  if (challenged)
    return (
      <SecondStep
        onPassed={refresh}
        beside={
          <Button kind="quiet" onClick={() => setChallenged(false)}>
            Start again
          </Button>
        }
      />
    );
  return (
    <>
      <ProviderFailure />
      <Form
        submit="Sign in"
        onSubmit={signIn}
        beside={
          config?.features?.mail && (
            <a class="button quiet" href={link("reset-password")}>
              Forgot your password?
            </a>
          )
        }
      >
        <Input
          label="Email"
          name="email"
          inputMode="email"
          autocomplete="username"
          autocapitalize="none"
          required
          defaultValue={email}
        />
        <Input label="Password" name="password" type="password" autocomplete="current-password" required />
      </Form>
      <ProviderButtons providers={config?.socialProviders ?? []} />
    </>
  );
}

export const SignInPage = () => (
  <Entry title="Sign in to Tenon">
    <SignIn />
  </Entry>
);
