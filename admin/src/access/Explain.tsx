import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Records } from "../api/types";
import { useResource } from "../app/loading";
import { queryParameter } from "../app/router";
import { useViewer } from "../app/viewer";
import { ObjectSelect } from "../packages/ObjectSelect";
import { loadMembers, memberChoices } from "../people/directory";
import { Badge } from "../ui/Badge";
import { Form, type Values } from "../ui/Form";
import { words } from "../ui/format";
import { type Choice, Input, Select } from "../ui/inputs";
import { Card, Facts, Named, Page } from "../ui/Page";
import { Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";

type Explanation = Records<"ExplainResponse">;

const OPERATIONS: Explanation["operation"][] = ["read", "create", "update", "delete", "transfer", "export", "share"];
const LAYERS: Record<Records<"ExplainedLayer">["layer"], string> = {
  unspecified: "Other",
  tenant_isolation: "Organization",
  principal: "What they hold",
  object_crud: "Object permissions",
  fls: "Field permissions",
  sharing: "Sharing",
  rls: "Row policies",
};

function Verdict({ of: { allowed, record, operation, object } }: { of: Explanation }) {
  if (record && record.visible === null)
    return <Notice tone="info">You cannot read such a record yourself, so nothing is said about it.</Notice>;
  const may = record ? record.visible : allowed;
  const what = record ? "this record" : `records of ${object}`;
  return (
    <Notice tone={may ? "good" : "warn"}>
      <strong>
        {may ? "May" : "May not"} {operation} {what}.
      </strong>
      {record?.decidedBy && <p>Decided by: {LAYERS[record.decidedBy]}.</p>}
    </Notice>
  );
}

const Answer = ({ of }: { of: Explanation }) => (
  <Card title="Answer">
    <Verdict of={of} />
    <Facts
      of={{ "Permission sets": of.principal?.permissionSets.join(", "), Positions: of.principal?.positions.join(", ") }}
    />
    <Table
      rows={of.layers}
      empty={["No layer applies"]}
      columns={{
        Layer: (each) => <Named name={LAYERS[each.layer]} />,
        Verdict: (each) => <Badge of={each.record?.outcome ?? each.verdict} />,
        Why: (each) => (
          <div class="named">
            {each.detail}
            <small>
              {[...each.contributors, ...(each.record?.rules.filter((rule) => rule.effect === "admits") ?? [])]
                .map(({ kind, name }) => `${words(kind)} ${name}`)
                .join(" · ")}
            </small>
          </div>
        ),
      }}
    />
  </Card>
);

export function Explain() {
  const { admin, organizationId, user } = useViewer();
  const [answer, setAnswer] = useState<Explanation>();
  const others = useResource(async (): Promise<Choice[]> => {
    if (!admin) return [];
    const [members, { serviceAccounts }] = await Promise.all([
      loadMembers(organizationId),
      api.get("/service-accounts", { organizationId }),
    ]);
    return [
      ...memberChoices(members, user.id),
      ...serviceAccounts.map(({ id, name }): Choice => [id, `${name} (service account)`]),
    ];
  });

  async function ask(values: Values) {
    setAnswer(undefined);
    const operation = values("operation") as Explanation["operation"];
    setAnswer(
      await api.post("/security/explain", {
        object: values("object"),
        operation,
        recordId: values("record").trim(),
        userId: values("user"),
      }),
    );
  }

  return (
    <Page
      title="Explain access"
      about="Why someone may or may not do a thing, by the checks that the real call would pass."
    >
      <Card title="Question">
        <Form submit="Explain" onSubmit={ask}>
          <div class="fields">
            <Loaded resource={others}>
              {(choices) =>
                admin && (
                  <Select label="Who" name="user" none="You" choices={choices} initial={queryParameter("user")} />
                )
              }
            </Loaded>
            <Select label="Operation" name="operation" choices={OPERATIONS.map((each) => [each, words(each)])} />
            <ObjectSelect />
            <Input label="Record id" name="record" placeholder="Any record" autocomplete="off" />
          </div>
        </Form>
      </Card>
      <div aria-live="polite">{answer && <Answer of={answer} />}</div>
    </Page>
  );
}
