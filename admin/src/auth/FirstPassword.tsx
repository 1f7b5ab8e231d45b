import { changePassword, PasswordChange } from "../account/password";
import { refresh } from "../app/loading";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { Entry } from "./Entry";
import { signOut } from "./signOut";

export const FirstPassword = () => (
  <Entry title="Choose your own password" about="An administrator set the one that you signed in with.">
    <Form
      submit="Change password"
      onSubmit={(values) => changePassword(values).then(refresh)}
      beside={
        <Button kind="quiet" onClick={signOut}>
          Sign out
        </Button>
      }
    >
      <PasswordChange />
    </Form>
  </Entry>
);
