import { api } from "../api/client";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { ProviderFailure, visitProvider } from "../auth/Providers";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { NewPassword } from "../ui/inputs";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/states";
import { act } from "../ui/Toast";
import { changePassword, PasswordChange } from "./password";
import { SecondFactor } from "./SecondFactor";

const ChangePassword = () => (
  <FormDialog
    title="Change password"
    submit="Change password"
    done="Changed. Your other sessions have ended."
    onSubmit={changePassword}
  >
    <PasswordChange />
  </FormDialog>
);

const SetPassword = () => (
  <FormDialog
    title="Set a password"
    submit="Set password"
    done="Saved."
    onSubmit={(values) => api.post("/auth/set-initial-password", { newPassword: values("newPassword") })}
  >
    <NewPassword />
  </FormDialog>
);

const Provider = ({ id, name, linked }: { id: string; name: string; linked: boolean }) => (
  <Card
    title={name}
    about={linked ? "You can sign in through it." : "Not linked to your account."}
    actions={
      linked ? (
        <Button onClick={() => act(() => api.post("/auth/unlink-account", { providerId: id }), "Unlinked.")}>
          Unlink
        </Button>
      ) : (
        <Button onClick={() => visitProvider("/auth/link-social", id)}>Link</Button>
      )
    }
  />
);

export function SignInMethods() {
  const { config } = useViewer();
  const ways = useResource(async () => (await api.get("/auth/list-accounts")).map((each) => each.providerId));
  return (
    <Loaded resource={ways}>
      {(held) => (
        <>
          <ProviderFailure />
          {held.includes("credential") ? (
            <Card
              title="Password"
              about="Changing it ends your other sessions."
              actions={<Button opens={<ChangePassword />}>Change password</Button>}
            />
          ) : (
            <Card
              title="Password"
              about="You have none."
              actions={<Button opens={<SetPassword />}>Set a password</Button>}
            />
          )}
          <SecondFactor hasPassword={held.includes("credential")} />
          {config.socialProviders?.map(({ id, name }) => (
            <Provider key={id} id={id} name={name} linked={held.includes(id)} />
          ))}
        </>
      )}
    </Loaded>
  );
}
