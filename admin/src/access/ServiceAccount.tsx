import { Plus } from "lucide";
import { api } from "../api/client";
import { Refusal } from "../api/refusal";
import { useResource } from "../app/loading";
import { link, navigate } from "../app/router";
import { useViewer } from "../app/viewer";
import { loadMembers, memberChoices } from "../people/directory";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { Select } from "../ui/inputs";
import { Card, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Grants } from "./Grants";
import { loadKeys } from "./Keys";
import { KeyTable, NewKey } from "./KeyTable";

async function load(organizationId: string, id: string) {
  const [{ serviceAccounts }, keys] = await Promise.all([
    api.get("/service-accounts", { organizationId }),
    loadKeys(organizationId),
  ]);
  const account = serviceAccounts.find((each) => each.id === id);
  if (!account) throw new Refusal("RESOURCE_NOT_FOUND", "This organization has no such service account.");
  return { name: account.name, keys: keys.filter((key) => key.user_id === id) };
}

function Delete({ id, name }: { id: string; name: string }) {
  const { organizationId } = useViewer();
  const remove = (values: Values) =>
    api.delete("/service-accounts/{id}", { id, newOwnerId: values("heir") }).then(() => navigate(link("keys")));
  return (
    <FormDialog title={`Delete ${name}?`} submit="Delete" done="Deleted." danger onSubmit={remove}>
      <p>Its keys and grants end for good.</p>
      <Loaded resource={useResource(() => loadMembers(organizationId))}>
        {(members) => <Select label="Hand its records to" name="heir" none="Nobody" choices={memberChoices(members)} />}
      </Loaded>
    </FormDialog>
  );
}

export function ServiceAccount({ id }: { id: string }) {
  const { organizationId } = useViewer();
  const resource = useResource(() => load(organizationId, id), id);
  const name = resource.loaded?.value.name;
  return (
    <Page
      title={name ?? "Service account"}
      about={id}
      back={["keys", "Service accounts"]}
      actions={name && <Button opens={<Delete id={id} name={name} />}>Delete</Button>}
    >
      <Loaded resource={resource}>
        {({ keys }) => (
          <>
            <Grants userId={id} />
            <Card
              title="API keys"
              actions={
                <Button icon={Plus} opens={<NewKey accountId={id} />}>
                  New key
                </Button>
              }
            >
              <KeyTable keys={keys} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
