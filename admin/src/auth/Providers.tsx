import { api } from "../api/client";
import { queryParameter } from "../app/router";
import { Button } from "../ui/Button";
import { Notice } from "../ui/states";
import { act } from "../ui/Toast";

/** Goes to the provider, which sends the browser back to this page. */
export const visitProvider = (route: "/auth/sign-in/social" | "/auth/link-social", provider: string) =>
  act(async () =>
    location.assign((await api.post(route, { provider, callbackURL: location.pathname + location.hash })).url),
  );

export const ProviderButtons = ({ providers }: { providers: { id: string; name: string }[] }) => (
  <>
    {providers.map(({ id, name }) => (
      <Button key={id} onClick={() => visitProvider("/auth/sign-in/social", id)}>
        Continue with {name}
      </Button>
    ))}
  </>
);

/** Why the visit to a provider failed, as the address says. */
export const ProviderFailure = () =>
  queryParameter("error") ? (
    <Notice tone="bad">
      Signing in with the provider failed: {queryParameter("error_description") || queryParameter("error")}
    </Notice>
  ) : null;
