import { useEffect, useLayoutEffect } from "preact/hooks";
import { FirstPassword } from "../auth/FirstPassword";
import { Join } from "../auth/Join";
import { ResetPassword } from "../auth/ResetPassword";
import { SecondStepPage } from "../auth/SecondStep";
import { SignInPage } from "../auth/SignIn";
import { VerifyEmail } from "../auth/VerifyEmail";
import { closeDialog, DialogHost } from "../ui/Dialog";
import { Loaded } from "../ui/states";
import { Toast } from "../ui/Toast";
import { lapses, refresh, useResource } from "./loading";
import { useFragment, usePath } from "./router";
import { Shell } from "./Shell";
import { loadViewer, type Viewer, ViewerContext } from "./viewer";

export function App() {
  const resource = useResource(loadViewer);
  const viewer = resource.loaded?.value ?? null;
  const path = usePath();
  const fragment = useFragment();
  const lapsed = lapses.use() > 0 && !!viewer;
  const identity = `${viewer?.user.id} ${viewer?.organizationId}`;

  // The console shares the session, and may have ended it or chosen another organization.
  useEffect(() => document.addEventListener("visibilitychange", () => document.hidden || refresh()), []);
  useEffect(() => void (lapsed && refresh()), [lapsed]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: a dialog belongs to one page, user and organization
  useLayoutEffect(closeDialog, [path, identity]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each session starts afresh
  useEffect(() => lapses.set(0), [viewer?.session.id]);

  return (
    <ViewerContext.Provider value={viewer}>
      {resource.loaded ? (
        screen(path, fragment, viewer, identity)
      ) : (
        <main class="entry">
          <Loaded resource={resource}>{() => null}</Loaded>
        </main>
      )}
      <DialogHost />
      <Toast />
    </ViewerContext.Provider>
  );
}

function screen(path: string, token: string, viewer: Viewer | null, identity: string) {
  if (path === "/join") return <Join key={token} token={token} viewer={viewer} />;
  if (path === "/reset-password") return <ResetPassword key={token} token={token} />;
  if (path === "/two-factor") return <SecondStepPage />;
  if (!viewer) return <SignInPage />;
  if (viewer.user.mustChangePassword) return <FirstPassword />;
  if (path === "/verify-email") return <VerifyEmail key={token} token={token} />;
  return <Shell key={identity} path={path} />;
}
