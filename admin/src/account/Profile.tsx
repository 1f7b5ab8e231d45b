import { api } from "../api/client";
import { chooseTheme, chosenTheme } from "../app/theme";
import { useViewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { Input } from "../ui/inputs";
import { Card, Facts } from "../ui/Page";
import { act } from "../ui/Toast";

const ChangeEmail = () => (
  <FormDialog
    title="Change your address"
    submit="Send a link"
    done="Open the link in the mail to finish."
    onSubmit={(values) => api.post("/auth/change-email", { newEmail: values("email") })}
  >
    <Input label="New address" name="email" inputMode="email" autocapitalize="none" required />
  </FormDialog>
);

export function Profile() {
  const { user, config, operator } = useViewer();
  const mail = config.features?.mail;
  const renaming = (
    <FormDialog
      title="Your name"
      submit="Save"
      done="Saved."
      onSubmit={(values) => api.post("/auth/update-user", { name: values("name") })}
    >
      <Input label="Name" name="name" required defaultValue={user.name} autocomplete="name" />
    </FormDialog>
  );
  const appearance = (
    <select aria-label="Appearance" value={chosenTheme()} onChange={(event) => chooseTheme(event.currentTarget.value)}>
      <option value="system">As the system</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
  return (
    <Card
      title="Profile"
      actions={
        <>
          {mail && !user.emailVerified && (
            <Button onClick={() => act(() => api.post("/auth/send-verification-email", {}), "A link is on its way.")}>
              Confirm address
            </Button>
          )}
          {mail && !operator && <Button opens={<ChangeEmail />}>Change address</Button>}
          <Button opens={renaming}>Change name</Button>
        </>
      }
    >
      <Facts
        of={{
          Name: user.name,
          [user.emailVerified ? "Address" : "Address, not confirmed"]: user.email,
          Appearance: appearance,
        }}
      />
    </Card>
  );
}
