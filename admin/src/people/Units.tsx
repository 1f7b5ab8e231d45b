import { Plus } from "lucide";
import { api } from "../api/client";
import type { Identity } from "../api/types";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { Input, Select } from "../ui/inputs";
import { Card, Named } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { loadPlacements } from "./directory";

type Unit = Identity<"Unit">;

/** Each unit is followed by those under it. */
const inTreeOrder = (units: Unit[], parentId: string | null = null): Unit[] =>
  units.filter((unit) => unit.parentId === parentId).flatMap((unit) => [unit, ...inTreeOrder(units, unit.id)]);

function Edit({ unit, units }: { unit?: Unit; units: Unit[] }) {
  const { organizationId } = useViewer();
  function save(values: Values) {
    const details = { organizationId, name: values("name"), code: values("code"), parentId: values("parent") };
    return unit
      ? api.post("/auth/organization/update-unit", { ...details, unitId: unit.id })
      : api.post("/auth/organization/create-unit", details);
  }
  return (
    <FormDialog title={unit ? `Edit ${unit.name}` : "New unit"} submit="Save" done="Saved." onSubmit={save}>
      <Input label="Name" name="name" required defaultValue={unit?.name} />
      <Input label="Code" name="code" required defaultValue={unit?.code} hint="Apps name the unit by it." />
      <Select
        label="Under"
        name="parent"
        none="Nothing"
        initial={unit?.parentId}
        choices={units.filter((each) => each !== unit).map((each) => [each.id, each.name])}
      />
    </FormDialog>
  );
}

const Remove = ({ unit: { id, name, organizationId } }: { unit: Unit }) => (
  <FormDialog
    title={`Remove ${name}?`}
    submit="Remove"
    done="Removed."
    danger
    onSubmit={() => api.post("/auth/organization/remove-unit", { organizationId, unitId: id })}
  >
    <p>Its members are then in no unit.</p>
  </FormDialog>
);

export function Units() {
  const { organizationId, admin } = useViewer();
  const resource = useResource(() =>
    Promise.all([api.get("/auth/organization/list-units", { organizationId }), loadPlacements(organizationId)]),
  );
  const all = resource.loaded?.value[0].units;
  return (
    <Card
      title="Business units"
      actions={
        admin &&
        all && (
          <Button icon={Plus} opens={<Edit units={all} />}>
            New unit
          </Button>
        )
      }
    >
      <Loaded resource={resource}>
        {([{ units }, placements]) => (
          <Table
            rows={inTreeOrder(units)}
            empty={["No units", "Units form a tree, such as of departments or regions."]}
            columns={{
              Unit: (unit) => <Named name={unit.name} detail={unit.code} />,
              Under: (unit) => units.find((each) => each.id === unit.parentId)?.name,
              Members: (unit) => placements.filter((each) => each.unitId === unit.id).length.toLocaleString(),
            }}
            actions={(unit) =>
              admin && (
                <>
                  <Button kind="quiet" opens={<Edit unit={unit} units={units} />}>
                    Edit
                  </Button>
                  <Button kind="quiet" opens={<Remove unit={unit} />}>
                    Remove
                  </Button>
                </>
              )
            }
          />
        )}
      </Loaded>
    </Card>
  );
}
