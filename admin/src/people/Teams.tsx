import { Plus } from "lucide";
import { api } from "../api/client";
import { readAll } from "../api/paging";
import type { Identity } from "../api/types";
import { refresh, useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { Button } from "../ui/Button";
import { CloseButton, Dialog } from "../ui/Dialog";
import { Form, FormDialog, type Values } from "../ui/Form";
import { when } from "../ui/format";
import { Input, Select } from "../ui/inputs";
import { Card, Named } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { act } from "../ui/Toast";
import { loadMembers, memberChoices } from "./directory";

type Team = Identity<"Team">;

function Edit({ team }: { team?: Team }) {
  const { organizationId } = useViewer();
  const save = (values: Values) =>
    team
      ? api.post("/auth/organization/update-team", { teamId: team.id, data: { name: values("name") } })
      : api.post("/auth/organization/create-team", { organizationId, name: values("name") });
  return (
    <FormDialog title={team ? `Rename ${team.name}` : "New team"} submit="Save" done="Saved." onSubmit={save}>
      <Input
        label="Name"
        name="name"
        required
        defaultValue={team?.name}
        hint="Apps' sharing rules find the team by its name."
      />
    </FormDialog>
  );
}

const Remove = ({ team }: { team: Team }) => (
  <FormDialog
    title={`Remove ${team.name}?`}
    submit="Remove"
    done="Removed."
    danger
    onSubmit={() => api.post("/auth/organization/remove-team", { teamId: team.id })}
  >
    <p>Its members lose what was shared with the team.</p>
  </FormDialog>
);

function TeamMembers({ team: { id: teamId, name, organizationId } }: { team: Team }) {
  const { admin } = useViewer();
  const resource = useResource(() =>
    Promise.all([
      readAll((offset, limit) => api.get("/auth/organization/list-team-members", { teamId, offset, limit })),
      loadMembers(organizationId),
    ]),
  );
  const add = (values: Values) =>
    api.post("/auth/organization/add-team-member", { teamId, userId: values("user") }).then(refresh);
  const remove = (userId: string) => act(() => api.post("/auth/organization/remove-team-member", { teamId, userId }));
  const close = <CloseButton>Done</CloseButton>;
  return (
    <Dialog title={`Members of ${name}`}>
      <Loaded resource={resource}>
        {([inside, everyone]) => (
          <div class="form">
            <Table
              rows={inside}
              empty={["Nobody is in it yet"]}
              columns={{ Member: (each) => each.email }}
              actions={(each) =>
                admin && (
                  <Button kind="quiet" onClick={() => remove(each.userId)}>
                    Remove
                  </Button>
                )
              }
            />
            {admin ? (
              <Form submit="Add" onSubmit={add} beside={close}>
                <Select
                  label="Add a member"
                  name="user"
                  required
                  none="Choose someone"
                  choices={memberChoices(
                    everyone.filter((member) => !inside.some((each) => each.userId === member.userId)),
                  )}
                />
              </Form>
            ) : (
              <footer class="row">{close}</footer>
            )}
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

export function Teams() {
  const { organizationId, admin } = useViewer();
  return (
    <Card
      title="Teams"
      actions={
        admin && (
          <Button icon={Plus} opens={<Edit />}>
            New team
          </Button>
        )
      }
    >
      <Loaded resource={useResource(() => api.get("/auth/organization/list-teams", { organizationId }))}>
        {(teams) => (
          <Table
            rows={teams}
            empty={["No teams", "A team is any group of members, across units."]}
            columns={{
              Team: (team) => <Named name={team.name} />,
              Made: (team) => <time>{when(team.createdAt)}</time>,
            }}
            actions={(team) => (
              <>
                <Button kind="quiet" opens={<TeamMembers team={team} />}>
                  Members
                </Button>
                {admin && (
                  <Button kind="quiet" opens={<Edit team={team} />}>
                    Rename
                  </Button>
                )}
                {admin && (
                  <Button kind="quiet" opens={<Remove team={team} />}>
                    Remove
                  </Button>
                )}
              </>
            )}
          />
        )}
      </Loaded>
    </Card>
  );
}
