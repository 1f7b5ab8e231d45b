import { api } from "../api/client";
import type { Values } from "../ui/Form";
import { Input, NewPassword } from "../ui/inputs";

export const CurrentPassword = () => (
  <Input label="Current password" name="password" type="password" autocomplete="current-password" required />
);

export const PasswordChange = () => (
  <>
    <CurrentPassword />
    <NewPassword />
  </>
);

export const changePassword = (values: Values) =>
  api.post("/auth/change-password", {
    currentPassword: values("password"),
    newPassword: values("newPassword"),
    revokeOtherSessions: true,
  });
