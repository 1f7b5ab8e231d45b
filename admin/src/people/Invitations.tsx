import { UserPlus } from "lucide";
import { loadGrantables } from "../access/Grants";
import { api } from "../api/client";
import { readAll } from "../api/paging";
import type { Identity } from "../api/types";
import { useResource } from "../app/loading";
import { link } from "../app/router";
import { useViewer } from "../app/viewer";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { when } from "../ui/format";
import { Checkboxes, Input, Select } from "../ui/inputs";
import { Card, Named } from "../ui/Page";
import { SecretDialog } from "../ui/Secret";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { act } from "../ui/Toast";
import { useRoles } from "./directory";

type Invitation = Identity<"Invitation">;

const InvitationLink = ({ of: { id, email } }: { of: Invitation }) => (
  <SecretDialog
    title="Invitation link"
    value={`${location.origin}${link("join")}#${id}`}
    advice={`Give this link to ${email}, and to nobody else. It works for 48 hours.`}
  />
);

function Invite({ organizationId }: { organizationId: string }) {
  const { config, mayGrant } = useViewer();
  const grantables = useResource(async () => (mayGrant ? loadGrantables() : undefined));

  async function invite(values: Values) {
    const access = { permissionSets: values.all("sets"), positions: values.all("positions") };
    const invitation = await api.post("/auth/organization/invite-member", {
      organizationId,
      email: values("email"),
      role: values("role"),
      ...access,
    });
    return !config.features?.mail && <InvitationLink of={invitation} />;
  }

  return (
    <FormDialog title="Invite someone" submit="Invite" done="The invitation is on its way." onSubmit={invite}>
      <Input label="Email" name="email" inputMode="email" autocapitalize="none" autocomplete="off" required />
      <Select label="Role" name="role" choices={useRoles()} />
      <Loaded resource={grantables}>
        {(found) => (
          <>
            <Checkboxes label="Permission sets" name="sets" choices={found?.sets ?? []} />
            <Checkboxes label="Positions" name="positions" choices={found?.positions ?? []} />
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}

export const InviteButton = ({ organizationId }: { organizationId: string }) => (
  <Button kind="primary" icon={UserPlus} opens={<Invite organizationId={organizationId} />}>
    Invite someone
  </Button>
);

const isOpen = ({ status, expiresAt = "" }: Invitation) => status === "pending" && Date.parse(expiresAt) > Date.now();

export function Invitations({ organizationId }: { organizationId: string }) {
  const { config } = useViewer();
  const all = useResource(
    () => readAll((offset, limit) => api.get("/auth/organization/list-invitations", { organizationId, offset, limit })),
    organizationId,
  );
  const withdraw = ({ id }: Invitation) =>
    act(() => api.post("/auth/organization/cancel-invitation", { invitationId: id }), "Withdrawn.");
  return (
    <Card title="Open invitations">
      <Loaded resource={all}>
        {(invitations) => (
          <Table
            rows={invitations.filter(isOpen)}
            empty={["No invitation is open"]}
            columns={{
              Address: (each) => (
                <Named
                  name={each.email}
                  detail={[...(each.permissionSets ?? []), ...(each.positions ?? [])].join(", ")}
                />
              ),
              Role: (each) => <Badge of={each.role} />,
              Expires: (each) => <time>{when(each.expiresAt)}</time>,
            }}
            actions={(each) =>
              each.id && (
                <>
                  {!config.features?.mail && (
                    <Button kind="quiet" opens={<InvitationLink of={each} />}>
                      Link
                    </Button>
                  )}
                  <Button kind="quiet" onClick={() => withdraw(each)}>
                    Withdraw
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
