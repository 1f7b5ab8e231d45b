import { api } from "../api/client";
import type { Identity } from "../api/types";
import { Button } from "../ui/Button";
import { FormDialog, type Values } from "../ui/Form";
import { when } from "../ui/format";
import { Input, Select } from "../ui/inputs";
import { Card, Facts } from "../ui/Page";

type Organization = Identity<"Organization">;

/** Edits an organization, or founds one. */
export function OrganizationDialog({ organization }: { organization?: Organization }) {
  const zone = organization?.timezone ?? "UTC";
  const zones = new Set([zone, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  function save(values: Values) {
    const data = { name: values("name"), slug: values("slug") || undefined, timezone: values("timezone") };
    return organization
      ? api.post("/auth/organization/update", { organizationId: organization.id, data })
      : api.post("/auth/organization/create", data);
  }
  return (
    <FormDialog
      title={organization ? `Edit ${organization.name}` : "New organization"}
      submit="Save"
      done="Saved."
      onSubmit={save}
    >
      <Input label="Name" name="name" required defaultValue={organization?.name} autocomplete="off" />
      <Input
        label="Slug"
        name="slug"
        defaultValue={organization?.slug}
        hint="Its short name in addresses and commands."
      />
      <Select
        label="Time zone"
        name="timezone"
        initial={zone}
        choices={[...zones].map((each) => [each, each])}
        hint="Its days begin and end there."
      />
    </FormDialog>
  );
}

export const DetailsCard = ({ of }: { of: Organization }) => (
  <Card title="Details" actions={<Button opens={<OrganizationDialog organization={of} />}>Edit</Button>}>
    <Facts of={{ Slug: of.slug, "Time zone": of.timezone, Founded: when(of.createdAt), Id: of.id }} />
  </Card>
);
