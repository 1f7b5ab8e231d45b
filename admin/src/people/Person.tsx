import { ShieldCheck } from "lucide";
import { Grants } from "../access/Grants";
import { api } from "../api/client";
import { Refusal } from "../api/refusal";
import { useResource } from "../app/loading";
import { link } from "../app/router";
import { useViewer } from "../app/viewer";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { when } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Select } from "../ui/inputs";
import { Card, Facts, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { loadMembers, loadPlacements, memberChoices, memberName } from "./directory";

async function loadPerson(organizationId: string, userId: string) {
  const [members, placements, { units }] = await Promise.all([
    loadMembers(organizationId),
    loadPlacements(organizationId),
    api.get("/auth/organization/list-units", { organizationId }),
  ]);
  const member = members.find((each) => each.userId === userId);
  if (!member) throw new Refusal("RESOURCE_NOT_FOUND", "This organization has no such member.");
  const placement = placements.find((each) => each.userId === userId);
  const manager = members.find((each) => each.userId === placement?.managerId);
  return { member, members, units, manager, unit: units.find((each) => each.id === placement?.unitId) };
}

const Place = ({
  member: { organizationId, userId },
  members,
  units,
  manager,
  unit,
}: Awaited<ReturnType<typeof loadPerson>>) => (
  <FormDialog
    title="Manager and unit"
    submit="Save"
    done="Saved."
    onSubmit={(values) =>
      api.post("/auth/organization/place-members", {
        organizationId,
        placements: [{ userId, managerId: values("manager"), unitId: values("unit") }],
      })
    }
  >
    <Select
      label="Manager"
      name="manager"
      none="Nobody"
      choices={memberChoices(members, userId)}
      initial={manager?.userId}
    />
    <Select
      label="Unit"
      name="unit"
      none="None"
      choices={units.map((each) => [each.id, each.name])}
      initial={unit?.id}
    />
  </FormDialog>
);

export function Person({ userId }: { userId: string }) {
  const { organizationId, admin, mayGrant } = useViewer();
  const resource = useResource(() => loadPerson(organizationId, userId), userId);
  const member = resource.loaded?.value.member;
  return (
    <Page
      title={member ? memberName(member) : "Member"}
      about={member?.user?.email}
      back={["people", "People"]}
      actions={
        admin && (
          <a class="button" href={`${link("explain")}?${new URLSearchParams({ user: userId })}`}>
            <Icon of={ShieldCheck} />
            Explain their access
          </a>
        )
      }
    >
      <Loaded resource={resource}>
        {(person) => (
          <>
            <Card
              title="Membership"
              actions={admin && <Button opens={<Place {...person} />}>Set manager and unit</Button>}
            >
              <Facts
                of={{
                  Role: <Badge of={person.member.role} />,
                  Manager: person.manager ? (
                    <a href={link("people", person.manager.userId)}>{memberName(person.manager)}</a>
                  ) : (
                    "Nobody"
                  ),
                  Unit: person.unit?.name ?? "None",
                  Joined: when(person.member.createdAt),
                }}
              />
            </Card>
            {mayGrant && <Grants userId={userId} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
