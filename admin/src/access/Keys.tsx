import { Plus } from "lucide";
import { api } from "../api/client";
import { readAll } from "../api/paging";
import { useResource } from "../app/loading";
import { link } from "../app/router";
import { useViewer } from "../app/viewer";
import { useNames } from "../people/directory";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { when } from "../ui/format";
import { Input } from "../ui/inputs";
import { Card, Named, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { KeyTable } from "./KeyTable";

export const loadKeys = (organizationId: string) =>
  readAll(
    async (offset, limit) => (await api.get("/auth/organization/list-keys", { organizationId, offset, limit })).keys,
  );

export function Keys() {
  const { organizationId } = useViewer();
  const nameOf = useNames();
  const creating = (
    <FormDialog
      title="New service account"
      submit="Create"
      done="Created."
      onSubmit={(values) => api.post("/service-accounts", { organizationId, name: values("name") })}
    >
      <Input label="Name" name="name" required autocomplete="off" />
    </FormDialog>
  );
  return (
    <Page
      title="Service accounts and keys"
      about="A service account is a program's own identity. It outlasts the person who made it."
      actions={
        <Button kind="primary" icon={Plus} opens={creating}>
          New service account
        </Button>
      }
    >
      <Card title="Service accounts">
        <Loaded resource={useResource(() => api.get("/service-accounts", { organizationId }))}>
          {({ serviceAccounts }) => (
            <Table
              rows={serviceAccounts}
              empty={["No service accounts", "Make one, grant it access, and give it a key."]}
              columns={{
                Account: (each) => <Named name={each.name} detail={each.id} href={link("keys", each.id)} />,
                Made: (each) => <time>{when(each.createdAt)}</time>,
              }}
            />
          )}
        </Loaded>
      </Card>
      <Card title="API keys" about="Of all members and service accounts.">
        <Loaded resource={useResource(() => loadKeys(organizationId))}>
          {(keys) => <KeyTable keys={keys} holderOf={nameOf} />}
        </Loaded>
      </Card>
    </Page>
  );
}
