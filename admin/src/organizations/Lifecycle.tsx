import { api } from "../api/client";
import type { Identity } from "../api/types";
import { useResource } from "../app/loading";
import { link, navigate } from "../app/router";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { words } from "../ui/format";
import { TypeToConfirm } from "../ui/inputs";
import { Facts } from "../ui/Page";
import { Loaded, Notice } from "../ui/states";
import { act, announce } from "../ui/Toast";

type Props = { of: Identity<"Organization"> };

const suspend = (organizationId: string, suspended: boolean) =>
  api.post("/auth/organization/suspend", { organizationId, suspended });

const Suspend = ({ of: { id, name } }: Props) => (
  <FormDialog title={`Suspend ${name}?`} submit="Suspend" done="Suspended." danger onSubmit={() => suspend(id, true)}>
    <p>Its people's calls are refused and its logic waits, until you lift the suspension. Its data stays.</p>
  </FormDialog>
);

function Erase({ of: { id: organizationId, name, slug } }: Props) {
  const plan = useResource(() => api.post("/auth/organization/delete", { organizationId, dryRun: true }));
  async function erase() {
    const { state } = await api.post("/auth/organization/delete", { organizationId });
    navigate(link("organizations"));
    announce(state === "erased" ? "Erased." : "The erasure has begun, and goes on by itself.");
  }
  return (
    <FormDialog title={`Erase ${name}?`} submit="Erase for good" danger onSubmit={erase}>
      <Notice tone="bad">All this is destroyed, and cannot be brought back.</Notice>
      <Loaded resource={plan}>
        {({ counts }) => {
          const { sharedRecords = 0, ...destroyed } = counts ?? {};
          return (
            <>
              <Facts
                of={Object.fromEntries(
                  Object.entries(destroyed).map(([what, many]) => [words(what), Number(many).toLocaleString()]),
                )}
              />
              {sharedRecords > 0 && (
                <p class="muted">
                  Records that it wrote and all organizations share stay: {sharedRecords.toLocaleString()}.
                </p>
              )}
            </>
          );
        }}
      </Loaded>
      <TypeToConfirm name={slug} />
    </FormDialog>
  );
}

/** Only a suspended organization can be erased. */
export function LifecycleButtons({ of }: Props) {
  if (of.state === "active") return <Button opens={<Suspend of={of} />}>Suspend</Button>;
  if (of.state !== "suspended") return null;
  return (
    <>
      <Button onClick={() => act(() => suspend(of.id, false), "The suspension is lifted.")}>Lift the suspension</Button>
      <Button kind="danger" opens={<Erase of={of} />}>
        Erase
      </Button>
    </>
  );
}
