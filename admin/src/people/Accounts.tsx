import { Plus } from "lucide";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Identity } from "../api/types";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { Input, NewPassword, Select, TypeToConfirm } from "../ui/inputs";
import { Card, Named, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { PagedTable } from "../ui/Table";
import { act } from "../ui/Toast";
import { loadMembers, memberChoices } from "./directory";

type Props = { user: Identity<"UserSummary"> };

const Create = () => (
  <FormDialog
    title="New account"
    submit="Create"
    done="Created."
    onSubmit={(values) =>
      api.post("/auth/admin/create-user", {
        email: values("email"),
        name: values("name"),
        password: values("newPassword"),
      })
    }
  >
    <Input label="Email" name="email" inputMode="email" autocapitalize="none" autocomplete="off" required />
    <Input label="Name" name="name" autocomplete="off" />
    <NewPassword label="First password, which they must change" />
  </FormDialog>
);

const Ban = ({ user }: Props) => (
  <FormDialog
    title={`Ban ${user.email}?`}
    submit="Ban"
    done="Banned."
    danger
    onSubmit={(values) =>
      api.post("/auth/admin/ban-user", {
        userId: user.id,
        banReason: values("reason"),
        banExpiresIn: Number(values("days")) * 86_400 || undefined,
      })
    }
  >
    <p>Nothing acts as them until the ban ends. Their memberships and records stay.</p>
    <Input label="Reason" name="reason" hint="For the audit log." />
    <Input label="Days" name="days" type="number" min={1} hint="Leave it empty to ban until you lift it." />
  </FormDialog>
);

const RemoveFactor = ({ user }: Props) => (
  <FormDialog
    title={`Remove the second factor of ${user.email}?`}
    submit="Remove"
    done="Removed."
    danger
    onSubmit={() => api.post("/auth/admin/remove-two-factor", { userId: user.id })}
  >
    <p>Their password alone will sign them in. Make sure that it is they who ask.</p>
  </FormDialog>
);

function Remove({ user }: Props) {
  const places = useResource(async () => {
    const { organizations } = await api.get("/organizations", { userId: user.id });
    return Promise.all(organizations.map(async (each) => ({ ...each, members: await loadMembers(each.id) })));
  });
  const remove = (values: Values) =>
    api.post("/auth/admin/remove-user", {
      userId: user.id,
      newOwners: Object.fromEntries(places.loaded?.value.map(({ id }) => [id, values(id)]) ?? []),
    });
  return (
    <FormDialog title={`Remove ${user.email}?`} submit="Remove for good" done="Removed." danger onSubmit={remove}>
      <p>The account ends, and its personal data is erased. This cannot be undone.</p>
      <Loaded resource={places}>
        {(all) =>
          all.map(({ id, name, members }) => (
            <Select
              key={id}
              label={`Their records in ${name} go to`}
              name={id}
              required
              none="Choose someone"
              choices={memberChoices(members, user.id)}
            />
          ))
        }
      </Loaded>
      <TypeToConfirm name={user.email} />
    </FormDialog>
  );
}

const Actions = ({ user }: Props) => (
  <>
    {user.twoFactorEnabled && (
      <Button kind="quiet" opens={<RemoveFactor user={user} />}>
        Remove second factor
      </Button>
    )}
    {user.banned ? (
      <Button
        kind="quiet"
        onClick={() => act(() => api.post("/auth/admin/unban-user", { userId: user.id }), "The ban is lifted.")}
      >
        Lift the ban
      </Button>
    ) : (
      <Button kind="quiet" opens={<Ban user={user} />}>
        Ban
      </Button>
    )}
    <Button kind="quiet" opens={<Remove user={user} />}>
      Remove
    </Button>
  </>
);

export function Accounts() {
  const viewer = useViewer();
  const [email, setEmail] = useState("");

  async function load(cursor: string, top: number) {
    const { users, hasMore } = await api.get("/users", { email, top, skip: Number(cursor) });
    return { rows: users, next: hasMore && Number(cursor) + top };
  }

  const find = (
    <input
      type="search"
      aria-label="Find by address"
      placeholder="Find by whole address"
      onChange={(event) => setEmail(event.currentTarget.value.trim())}
    />
  );
  return (
    <Page
      title="Accounts"
      about="Everyone who can sign in, in any organization."
      actions={
        <Button kind="primary" icon={Plus} opens={<Create />}>
          New account
        </Button>
      }
    >
      <Card title="All accounts" actions={find}>
        <PagedTable
          key={email}
          load={load}
          empty={["No account has this address"]}
          columns={{
            Account: (user) => <Named name={user.name} detail={user.email} />,
            Status: (user) => <Badge of={user.banned ? "banned" : "active"} />,
            "Second factor": (user) => (user.twoFactorEnabled ? "On" : "Off"),
          }}
          actions={(user) => user.id !== viewer.user.id && <Actions user={user} />}
        />
      </Card>
    </Page>
  );
}
