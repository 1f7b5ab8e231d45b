import { useViewer } from "../app/viewer";
import { Page } from "../ui/Page";
import { DetailsCard } from "./Details";
import { UsageCard } from "./Usage";

export function Overview() {
  const { organization, organizationId } = useViewer();
  return (
    <Page title={organization?.name ?? "Overview"} about="The organization that you act for.">
      {organization && <DetailsCard of={organization} />}
      <UsageCard organizationId={organizationId} />
    </Page>
  );
}
