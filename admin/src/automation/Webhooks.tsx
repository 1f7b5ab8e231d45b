import { Plus } from "lucide";
import { api } from "../api/client";
import type { Automation } from "../api/types";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { ObjectSelect } from "../packages/ObjectSelect";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { words } from "../ui/format";
import { Checkboxes, Input } from "../ui/inputs";
import { Card, Named, Page } from "../ui/Page";
import { SecretDialog } from "../ui/Secret";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { Deliveries } from "./Deliveries";

type Triggers = Automation<"Webhook">["triggers"];
const TRIGGERS: Triggers = ["create", "update", "delete"];

async function subscribe(values: Values) {
  const triggers = values.all("triggers") as Triggers;
  if (!triggers.length) throw new Error("Choose at least one kind of change.");
  const { secret } = await api.post("/webhooks", {
    name: values("name"),
    object: values("object"),
    url: values("url"),
    triggers,
  });
  return <SecretDialog title="Signing secret" value={secret ?? ""} />;
}

const Subscribe = () => (
  <FormDialog title="New webhook" submit="Subscribe" onSubmit={subscribe}>
    <Input label="Name" name="name" required hint="Lower-case letters, digits and underscores." />
    <ObjectSelect />
    <Input label="URL" name="url" type="url" required />
    <Checkboxes label="Send on" name="triggers" choices={TRIGGERS.map((each) => [each, words(each)])} checked />
  </FormDialog>
);

const Remove = ({ name }: { name: string }) => (
  <FormDialog
    title={`Delete the webhook ${name}?`}
    submit="Delete"
    done="Deleted."
    danger
    onSubmit={() => api.delete("/webhooks/{name}", { name })}
  >
    <p>Its deliveries that have not arrived are cancelled.</p>
  </FormDialog>
);

const Subscriptions = () => (
  <Card
    title="Subscriptions"
    actions={
      <Button kind="primary" icon={Plus} opens={<Subscribe />}>
        New webhook
      </Button>
    }
  >
    <Loaded resource={useResource(() => api.get("/webhooks"))}>
      {({ webhooks }) => (
        <Table
          rows={webhooks}
          empty={["No webhooks", "Those that packages declare are not listed, but their deliveries are."]}
          columns={{
            Webhook: (each) => <Named name={each.name} detail={each.origin} />,
            Object: (each) => <code>{each.object}</code>,
            On: (each) => each.triggers.join(", "),
            Status: (each) => (
              <div class="named">
                <Badge of={each.stoppedBecause ? "stopped" : "active"} />
                <small>{each.stoppedBecause}</small>
              </div>
            ),
          }}
          actions={(each) => (
            <Button kind="quiet" opens={<Remove name={each.name} />}>
              Delete
            </Button>
          )}
        />
      )}
    </Loaded>
  </Card>
);

export const Webhooks = () => (
  <Page title="Webhooks" about="Other systems that are told of each change to an object's records.">
    {useViewer().admin && <Subscriptions />}
    <Deliveries />
  </Page>
);
