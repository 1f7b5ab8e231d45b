import { Plus } from "lucide";
import { KeyTable, NewKey } from "../access/KeyTable";
import { api } from "../api/client";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { OrganizationDialog } from "../organizations/Details";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { count } from "../ui/format";
import { Card, Named, Page } from "../ui/Page";
import { Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { act } from "../ui/Toast";
import { Profile } from "./Profile";
import { SignInMethods } from "./SignInMethods";

function Sessions() {
  const others = (useResource(() => api.get("/auth/list-sessions")).loaded?.value.length ?? 1) - 1;
  const end = () => act(() => api.post("/auth/revoke-other-sessions", {}), "They have ended.");
  return others > 0 ? (
    <Card
      title="Sessions"
      about={`You have ${count(others, "other session")}.`}
      actions={<Button onClick={end}>Sign out elsewhere</Button>}
    />
  ) : null;
}

const Leave = ({ id, name }: { id: string; name: string }) => (
  <FormDialog
    title={`Leave ${name}?`}
    submit="Leave"
    done="You have left."
    danger
    onSubmit={() => api.post("/auth/organization/leave", { organizationId: id })}
  >
    <p>Your grants and API keys there end. To return you need an invitation.</p>
  </FormDialog>
);

const Memberships = () => (
  <Card
    title="Your organizations"
    actions={
      <Button icon={Plus} opens={<OrganizationDialog />}>
        New organization
      </Button>
    }
  >
    <Table
      rows={useViewer().organizations}
      empty={["You belong to no organization", "Found one, or ask for an invitation."]}
      columns={{ Organization: (each) => <Named name={each.name} detail={each.slug} /> }}
      actions={(each) => (
        <Button kind="quiet" opens={<Leave {...each} />}>
          Leave
        </Button>
      )}
    />
  </Card>
);

const OwnKeys = () => (
  <Card
    title="Your API keys"
    actions={
      <Button icon={Plus} opens={<NewKey />}>
        New key
      </Button>
    }
  >
    <Loaded resource={useResource(() => api.get("/keys"))}>{({ keys }) => <KeyTable keys={keys} />}</Loaded>
  </Card>
);

export function Account() {
  const { walled, member } = useViewer();
  // Identity's routes show a suspended organization as none. Any other route says why.
  const suspended =
    useResource(async () => member || api.get("/meta/types"), member).error?.code === "ORGANIZATION_SUSPENDED";
  return (
    <Page title="Your account">
      {suspended && (
        <Notice tone="warn">
          The organization that you act for is suspended. Ask the operator, or choose another.
        </Notice>
      )}
      <Profile />
      <SignInMethods />
      <Sessions />
      {walled && <Memberships />}
      {member && <OwnKeys />}
    </Page>
  );
}
