import { Refusal } from "../api/refusal";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { loadOrganizations } from "../people/directory";
import { Invitations, InviteButton } from "../people/Invitations";
import { Members } from "../people/Members";
import { Badge } from "../ui/Badge";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { DetailsCard } from "./Details";
import { LifecycleButtons } from "./Lifecycle";
import { UsageCard } from "./Usage";

async function load(id: string) {
  const found = (await loadOrganizations()).find((each) => each.id === id);
  if (!found) throw new Refusal("RESOURCE_NOT_FOUND", "There is no such organization.");
  return found;
}

/** The operator's view of any organization. */
export function OrganizationPage({ id }: { id: string }) {
  const { walled } = useViewer();
  const resource = useResource(() => load(id), id);
  const found = resource.loaded?.value;
  const active = found?.state === "active";
  return (
    <Page
      title={found?.name ?? "Organization"}
      about={found?.state && <Badge of={found.state} />}
      back={["organizations", "Organizations"]}
      actions={
        found && (
          <>
            {walled && <LifecycleButtons of={found} />}
            {active && <InviteButton organizationId={id} />}
          </>
        )
      }
    >
      <Loaded resource={resource}>
        {(organization) => (
          <>
            <DetailsCard of={organization} />
            <UsageCard organizationId={id} />
            {active && <Members organizationId={id} />}
            {active && <Invitations organizationId={id} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
