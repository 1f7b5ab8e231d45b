import { Plus } from "lucide";
import { api } from "../api/client";
import { readAll } from "../api/paging";
import type { Identity } from "../api/types";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { useNames } from "../people/directory";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { inDays, when } from "../ui/format";
import { type Choice, Input, Select } from "../ui/inputs";
import { Card, Named } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";

type Grant = Identity<"GrantRecord">;

/** The permission sets and positions that the viewer may grant. */
export async function loadGrantables() {
  async function of(path: "/data/sys_permission_set" | "/data/sys_position"): Promise<Choice[]> {
    const all = await readAll(async (skip, top) => (await api.get(path, { grantable: true, skip, top })).records);
    return all.sort((a, b) => Number(a.stock) - Number(b.stock)).map((each) => [each.name, each.label || each.name]);
  }
  const [sets, positions] = await Promise.all([of("/data/sys_permission_set"), of("/data/sys_position")]);
  return { sets, positions };
}

async function loadGrants(user_id: string, organizationId: string) {
  const of = (path: "/data/sys_user_permission_set" | "/data/sys_user_position") =>
    readAll(async (skip, top) => (await api.get(path, { user_id, skip, top })).records);
  const grants = await Promise.all([of("/data/sys_user_permission_set"), of("/data/sys_user_position")]);
  return grants.flat().filter((grant) => (grant.organization_id ?? organizationId) === organizationId);
}

function Add({ userId }: { userId: string }) {
  const { organizationId } = useViewer();
  function grant(values: Values) {
    const terms = { user_id: userId, organization_id: organizationId, valid_until: inDays(values("days")) };
    const [kind, name] = values("what").split(/:(.*)/);
    return kind === "set"
      ? api.post("/data/sys_user_permission_set", { ...terms, permission_set_id: name })
      : api.post("/data/sys_user_position", { ...terms, position: name });
  }
  const marked = (choices: Choice[], kind: string, noun: string) =>
    choices.map(([name, label]): Choice => [`${kind}:${name}`, `${label} (${noun})`]);
  return (
    <FormDialog title="Grant access" submit="Grant" done="Granted." onSubmit={grant}>
      <Loaded resource={useResource(loadGrantables)}>
        {({ sets, positions }) => (
          <Select
            label="Permission set or position"
            name="what"
            required
            none="Choose one"
            hint="Only what you may grant is listed."
            choices={[...marked(sets, "set", "set"), ...marked(positions, "position", "position")]}
          />
        )}
      </Loaded>
      <Input label="Days" name="days" type="number" min={1} max={36500} hint="Leave it empty for no end." />
    </FormDialog>
  );
}

const Revoke = ({ grant: { id, position, permission_set_id } }: { grant: Grant }) => (
  <FormDialog
    title={`Revoke ${position ?? permission_set_id}?`}
    submit="Revoke"
    done="Revoked."
    danger
    onSubmit={() =>
      api.delete(position ? "/data/sys_user_position/{id}" : "/data/sys_user_permission_set/{id}", { id })
    }
  >
    <p>It ends with their next call.</p>
  </FormDialog>
);

function statusOf({ live, valid_from, valid_until }: Grant) {
  if (valid_until && Date.parse(valid_until) <= Date.now()) return "expired";
  if (valid_from && Date.parse(valid_from) > Date.now()) return "pending";
  return live ? "active" : "void";
}

/** What a member or a service account has been given in the active organization. */
export function Grants({ userId }: { userId: string }) {
  const { organizationId } = useViewer();
  const nameOf = useNames();
  return (
    <Card
      title="Grants"
      actions={
        <Button icon={Plus} opens={<Add userId={userId} />}>
          Grant access
        </Button>
      }
    >
      <Loaded resource={useResource(() => loadGrants(userId, organizationId), userId)}>
        {(grants) => (
          <Table
            rows={grants}
            empty={["No grants", "A permission set or a position opens an app's objects."]}
            columns={{
              Grant: (each) => (
                <Named
                  name={each.position ?? each.permission_set_id ?? ""}
                  detail={`${each.position ? "Position" : "Permission set"}${each.organization_id ? "" : ", in every organization"}`}
                />
              ),
              Status: (each) => <Badge of={statusOf(each)} />,
              Until: (each) => when(each.valid_until),
              "Granted by": (each) => nameOf(each.created_by),
            }}
            actions={(each) => (
              <Button kind="quiet" opens={<Revoke grant={each} />}>
                Revoke
              </Button>
            )}
          />
        )}
      </Loaded>
    </Card>
  );
}
