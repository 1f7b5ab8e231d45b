import { encode } from "uqr";
import { api } from "../api/client";
import { useViewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { Input } from "../ui/inputs";
import { Card } from "../ui/Page";
import { Copyable, SecretDialog } from "../ui/Secret";
import { CurrentPassword } from "./password";

function QrCode({ text }: { text: string }) {
  const { data, size } = encode(text, { border: 4 });
  const squares = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg
      class="qr"
      viewBox={`0 0 ${size} ${size}`}
      shape-rendering="crispEdges"
      role="img"
      aria-label="QR code for your authenticator app"
    >
      <path d={squares.join("")} />
    </svg>
  );
}

const BackupCodes = ({ codes }: { codes: string[] }) => (
  <SecretDialog
    title="Backup codes"
    value={codes.join("\n")}
    advice="Keep these somewhere safe. Each signs you in once without your app. They are not shown again."
  />
);

function Pair({ totpURI, backupCodes }: { totpURI: string; backupCodes: string[] }) {
  async function verify(values: Values) {
    await api.post("/auth/two-factor/verify-totp", { code: values("code").replace(/\s/g, "") });
    return <BackupCodes codes={backupCodes} />;
  }
  return (
    <FormDialog title="Scan this with your app" submit="Switch on" onSubmit={verify}>
      <QrCode text={totpURI} />
      <Input
        label="Code"
        name="code"
        inputMode="numeric"
        autocomplete="one-time-code"
        required
        hint="The six digits that the app then shows. If it cannot scan, give it this key:"
      />
      <Copyable label="Setup key" value={new URLSearchParams(totpURI.split("?")[1]).get("secret") ?? ""} />
    </FormDialog>
  );
}

export function SecondFactor({ hasPassword }: { hasPassword: boolean }) {
  const on = useViewer().user.twoFactorEnabled;
  /** A button whose change asks for the password first. */
  const guarded = (title: string, change: (proof: { password: string }) => Promise<unknown>) => (
    <Button
      opens={
        <FormDialog
          title={title}
          submit="Continue"
          done="Saved."
          onSubmit={(values) => change({ password: values("password") })}
        >
          {hasPassword && <CurrentPassword />}
        </FormDialog>
      }
    >
      {title}
    </Button>
  );
  return (
    <Card
      title="Second factor"
      about={
        on
          ? "On. Signing in asks for a code from your authenticator app."
          : "Off. With one, your password alone signs nobody in."
      }
      actions={
        on ? (
          <>
            {guarded("New backup codes", async (proof) => (
              <BackupCodes codes={(await api.post("/auth/two-factor/generate-backup-codes", proof)).backupCodes} />
            ))}
            {guarded("Switch off", (proof) => api.post("/auth/two-factor/disable", proof))}
          </>
        ) : (
          guarded("Set up a second factor", async (proof) => (
            <Pair {...(await api.post("/auth/two-factor/enable", proof))} />
          ))
        )
      }
    />
  );
}
