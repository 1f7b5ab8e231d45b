import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useResource } from "../app/loading";
import { link } from "../app/router";
import { useViewer } from "../app/viewer";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { count, when } from "../ui/format";
import { Search, Select } from "../ui/inputs";
import { Card, Named } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { loadMembers, type Member, memberChoices, memberName, useRoles } from "./directory";

const ChangeRole = ({ member }: { member: Member }) => (
  <FormDialog
    title={`Role of ${memberName(member)}`}
    submit="Save"
    done="Saved."
    onSubmit={(values) =>
      api.post("/auth/organization/update-member-role", {
        organizationId: member.organizationId,
        memberId: member.id,
        role: values("role"),
      })
    }
  >
    <Select
      label="Role"
      name="role"
      choices={useRoles()}
      initial={member.role}
      hint="Owners and admins manage people and access. A delegated admin only invites members."
    />
  </FormDialog>
);

const Remove = ({ member, all }: { member: Member; all: Member[] }) => (
  <FormDialog
    title={`Remove ${memberName(member)}?`}
    submit="Remove"
    done="Removed."
    danger
    onSubmit={(values) =>
      api.post("/auth/organization/remove-member", {
        organizationId: member.organizationId,
        memberIdOrEmail: member.id,
        newOwnerId: values("heir"),
      })
    }
  >
    <p>Their grants and API keys in this organization end for good.</p>
    <Select label="Hand their records to" name="heir" none="Nobody" choices={memberChoices(all, member.userId)} />
  </FormDialog>
);

export function Members({ organizationId }: { organizationId: string }) {
  const viewer = useViewer();
  const [query, setQuery] = useState("");
  const members = useResource(() => loadMembers(organizationId), organizationId);
  const roles = useRoles();
  const manages = viewer.admin || viewer.operator;
  const matches = ({ user }: Member) => `${user?.name} ${user?.email}`.toLowerCase().includes(query.toLowerCase());
  const pageOf = ({ userId }: Member) =>
    organizationId === viewer.organizationId ? link("people", userId) : undefined;
  return (
    <Card
      title="Members"
      about={members.loaded && count(members.loaded.value.length, "member")}
      actions={<Search label="Search members" onSearch={setQuery} />}
    >
      <Loaded resource={members}>
        {(all) => (
          <Table
            rows={all.filter(matches)}
            empty={["Nobody matches"]}
            columns={{
              Name: (each) => <Named name={memberName(each)} detail={each.user?.email} href={pageOf(each)} />,
              Role: (each) => <Badge of={each.role} />,
              Joined: (each) => <time>{when(each.createdAt)}</time>,
            }}
            actions={(each) =>
              manages &&
              roles.some(([role]) => role === each.role) && (
                <>
                  <Button kind="quiet" opens={<ChangeRole member={each} />}>
                    Change role
                  </Button>
                  {each.userId !== viewer.user.id && (
                    <Button kind="quiet" opens={<Remove member={each} all={all} />}>
                      Remove
                    </Button>
                  )}
                </>
              )
            }
          />
        )}
      </Loaded>
    </Card>
  );
}
