import { Plus } from "lucide";
import { useState } from "preact/hooks";
import { api } from "../api/client";
import { ignoring } from "../api/refusal";
import type { Records } from "../api/types";
import { useResource } from "../app/loading";
import { link } from "../app/router";
import { useViewer } from "../app/viewer";
import { loadOrganizations } from "../people/directory";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { when } from "../ui/format";
import { Search } from "../ui/inputs";
import { Card, Named, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { OrganizationDialog } from "./Details";
import { UsageBar } from "./Usage";

async function load() {
  const usage = new Map<string, Records<"Usage">>();
  let pageToken = "";
  do {
    // An operator who suspended their own organization still needs this list, to lift that.
    const page = await api.get("/quotas", { pageSize: 1000, pageToken }).catch(ignoring("ORGANIZATION_SUSPENDED"));
    if (!page) break;
    for (const each of page.organizations) usage.set(each.organizationId, each);
    pageToken = page.nextPageToken;
  } while (pageToken);
  return (await loadOrganizations()).map((each) => ({ ...each, usage: usage.get(each.id) }));
}

export function Organizations() {
  const { walled } = useViewer();
  const [query, setQuery] = useState("");
  return (
    <Page
      title="Organizations"
      about="All of this environment's, with what each stores."
      actions={
        walled && (
          <Button kind="primary" icon={Plus} opens={<OrganizationDialog />}>
            New organization
          </Button>
        )
      }
    >
      <Card title="All organizations" actions={<Search label="Search organizations" onSearch={setQuery} />}>
        <Loaded resource={useResource(load)}>
          {(all) => (
            <Table
              rows={all.filter((each) => `${each.name} ${each.slug}`.toLowerCase().includes(query.toLowerCase()))}
              empty={[query ? "No organization matches" : "No organizations yet"]}
              columns={{
                Organization: (each) => (
                  <Named name={each.name} detail={each.slug} href={link("organizations", each.id)} />
                ),
                Status: (each) => <Badge of={each.state ?? "active"} />,
                Storage: (each) => each.usage && <UsageBar of={each.usage} />,
                Founded: (each) => <time>{when(each.createdAt)}</time>,
              }}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
