import { useViewer } from "../app/viewer";
import { Page } from "../ui/Page";
import { Invitations, InviteButton } from "./Invitations";
import { Members } from "./Members";

export function People() {
  const { organization, organizationId, mayInvite } = useViewer();
  return (
    <Page
      title="People"
      about={`Who belongs to ${organization?.name}.`}
      actions={mayInvite && <InviteButton organizationId={organizationId} />}
    >
      <Members organizationId={organizationId} />
      {mayInvite && <Invitations organizationId={organizationId} />}
    </Page>
  );
}
