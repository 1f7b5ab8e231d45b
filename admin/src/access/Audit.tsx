import { useState } from "preact/hooks";
import { api } from "../api/client";
import { useResource } from "../app/loading";
import { useViewer } from "../app/viewer";
import { loadMembers, loadOrganizations, memberChoices, useNames } from "../people/directory";
import { when, words } from "../ui/format";
import { Filter } from "../ui/inputs";
import { Card, Named, Page } from "../ui/Page";
import { PagedTable } from "../ui/Table";

function summary(details: unknown) {
  const stated = Object.entries(details ?? {}).filter(
    ([, value]) => value !== null && value !== "" && value?.length !== 0,
  );
  return stated
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(" · ");
}

export function Audit() {
  const viewer = useViewer();
  const nameOf = useNames();
  const [filters, setFilters] = useState({ action: "", actorId: "", organizationId: "" });
  const members =
    useResource(async () => (viewer.member ? loadMembers(viewer.organizationId) : [])).loaded?.value ?? [];
  const organizations =
    useResource(async () => (viewer.operator && viewer.walled ? loadOrganizations() : [])).loaded?.value ?? [];
  const organizationNames = new Map(organizations.map((each) => [each.id, each.name]));

  async function load(before: string, limit: number) {
    const { entries, nextBefore } = await api.get("/audit", {
      ...filters,
      limit,
      before: before ? Number(before) : undefined,
    });
    return { rows: entries, next: nextBefore };
  }

  return (
    <Page title="Audit log" about="Changes to accounts, memberships, grants and keys, the newest first.">
      <Card
        title="Entries"
        actions={
          <>
            <input
              type="search"
              aria-label="Action"
              placeholder="Action: signed in"
              onChange={(event) =>
                setFilters({ ...filters, action: event.currentTarget.value.trim().toLowerCase().replaceAll(" ", "_") })
              }
            />
            <Filter
              label="By"
              choices={memberChoices(members)}
              onChoose={(actorId) => setFilters({ ...filters, actorId })}
            />
            {organizations.length > 0 && (
              <Filter
                label="Organization"
                choices={[...organizationNames]}
                onChoose={(organizationId) => setFilters({ ...filters, organizationId })}
              />
            )}
          </>
        }
      >
        <PagedTable
          key={JSON.stringify(filters)}
          load={load}
          empty={["No entry matches"]}
          columns={{
            Action: (each) => (
              <Named
                name={words(each.action)}
                detail={[organizationNames.get(each.organizationId ?? ""), summary(each.details)]
                  .filter(Boolean)
                  .join(" · ")}
              />
            ),
            By: (each) => nameOf(each.actorId),
            Concerns: (each) => nameOf(each.userId),
            When: (each) => <time>{when(each.occurredAt)}</time>,
          }}
        />
      </Card>
    </Page>
  );
}
