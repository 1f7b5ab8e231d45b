import { api } from "../api/client";
import type { Identity } from "../api/types";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { inDays, when } from "../ui/format";
import { Input } from "../ui/inputs";
import { Named } from "../ui/Page";
import { SecretDialog } from "../ui/Secret";
import { Table } from "../ui/Table";

type Key = Identity<"ApiKey">;

/** Makes a key of a service account, or else of the viewer. */
export function NewKey({ accountId }: { accountId?: string }) {
  async function create(values: Values) {
    const terms = { name: values("name"), expires_at: inDays(values("days")) };
    const { key = "" } = await (accountId
      ? api.post("/service-accounts/{id}/keys", terms, { id: accountId })
      : api.post("/keys", terms));
    return <SecretDialog title="API key" value={key} />;
  }
  return (
    <FormDialog title="New API key" submit="Create" onSubmit={create}>
      <Input label="Name" name="name" required autocomplete="off" />
      <Input
        label="Days"
        name="days"
        type="number"
        min={1}
        max={36500}
        defaultValue="90"
        hint="Leave it empty for no end."
      />
    </FormDialog>
  );
}

const Revoke = ({ of: { id, name } }: { of: Key }) => (
  <FormDialog
    title={`Revoke the key ${name}?`}
    submit="Revoke"
    done="Revoked."
    danger
    onSubmit={() => api.delete("/keys/{id}", { id })}
  >
    <p>Whatever uses it is refused from its next call on.</p>
  </FormDialog>
);

export const KeyTable = ({ keys, holderOf }: { keys: Key[]; holderOf?: (userId: string) => string }) => (
  <Table
    rows={keys}
    empty={["No API keys", "A key lets a program call Tenon with its holder's rights."]}
    columns={{
      Key: (key) => <Named name={key.name} detail={`${key.prefix}…`} />,
      ...(holderOf && { Holder: (key: Key) => holderOf(key.user_id) }),
      Made: (key) => <time>{when(key.created_at)}</time>,
      Expires: (key) => <time>{when(key.expires_at) || "Never"}</time>,
    }}
    actions={(key) => (
      <Button kind="quiet" opens={<Revoke of={key} />}>
        Revoke
      </Button>
    )}
  />
);
