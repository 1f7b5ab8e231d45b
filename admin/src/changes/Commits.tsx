import { api } from "../api/client";
import type { Metadata } from "../api/types";
import { link } from "../app/router";
import { useNames } from "../people/directory";
import { Badge } from "../ui/Badge";
import { count, when, words } from "../ui/format";
import { Card, Named, Page } from "../ui/Page";
import { PagedTable } from "../ui/Table";

export function titleOf({ message, operation, items }: Metadata<"Commit">) {
  const packages = items.filter((item) => item.type === "package");
  const subject =
    packages.map((item) => item.name).join(", ") || (items.length === 1 ? items[0]?.name : count(items.length, "item"));
  return message || `${operation === "apply" ? "Publish" : words(operation)} ${subject}`;
}

/** The environment's commits come oldest first, so a page is read up to `before`, and turned. */
async function ofEnvironment(before: string, size: number) {
  const last = before ? Number(before) - 1 : (await api.get("/changes", { limit: 1 })).revision;
  const rows = [];
  const first = Math.max(last - size, 0);
  if (last) rows.push(...(await api.get("/changes", { after: first, limit: last - first })).commits.reverse());
  return { rows, next: first > 0 && first + 1 };
}

async function ofPackage(id: string, before: string, limit: number) {
  const { commits, hasMore } = await api.get("/packages/{package_id}/commits", {
    package_id: id,
    before: before ? Number(before) : undefined,
    limit,
  });
  return { rows: commits, next: hasMore && commits.at(-1)?.revision };
}

export function CommitList({ packageId }: { packageId?: string }) {
  const nameOf = useNames();
  return (
    <Card title="History" about="The newest first.">
      <PagedTable
        load={(before, size) => (packageId ? ofPackage(packageId, before, size) : ofEnvironment(before, size))}
        empty={["No commits yet", "Each install, publish or revert is one."]}
        columns={{
          Commit: (commit) => (
            <Named
              name={titleOf(commit)}
              detail={`Revision ${commit.revision} · ${count(commit.itemCount, "item")}`}
              href={link("commits", commit.revision)}
            />
          ),
          Kind: (commit) => <Badge of={commit.operation} tone="plain" />,
          By: (commit) => nameOf(commit.actor),
          When: (commit) => <time>{when(commit.createdAt)}</time>,
        }}
      />
    </Card>
  );
}

export const Commits = () => (
  <Page title="Commits" about="Every change to definitions and tables. Open one to see what differs, or to revert it.">
    <CommitList />
  </Page>
);
