import { Undo2 } from "lucide";
import { api } from "../api/client";
import { Refusal } from "../api/refusal";
import type { Metadata } from "../api/types";
import { useResource } from "../app/loading";
import { link, navigate } from "../app/router";
import { useViewer } from "../app/viewer";
import { useNames } from "../people/directory";
import { Button } from "../ui/Button";
import { count, when, words } from "../ui/format";
import { Card, Facts, Page } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Change, Diff } from "./Change";
import { titleOf } from "./Commits";
import { type Difference, differences } from "./differences";
import { PlanDialog } from "./PlanDialog";
import { NO_PACKAGE } from "./Publish";

async function loadCommit(revision: number) {
  const [commit] = revision >= 1 ? (await api.get("/changes", { after: revision - 1, limit: 1 })).commits : [];
  if (!commit) throw new Refusal("COMMIT_NOT_FOUND", "No commit has this revision.");
  return commit;
}

async function loadDifferences(item: Metadata<"CommitItem">): Promise<Difference[]> {
  const { type, name } = item;
  if (type === "package") return differences({ version: item.fromPackageVersion }, { version: item.toPackageVersion });
  const where = { type, name, packageId: item.packageId ?? NO_PACKAGE };
  const diff = await api.get("/meta/{type}/{name}/diff", { ...where, from: item.prevVersion ?? 0, to: item.version });
  const entries = (list: unknown) => list as { path: string; value: unknown }[];
  return [
    ...entries(diff.removed).map(({ path, value }) => ({ path, from: value })),
    ...entries(diff.added).map(({ path, value }) => ({ path, to: value })),
    ...(diff.changed as Difference[]),
  ];
}

function ItemDiff({ item }: { item: Metadata<"CommitItem"> }) {
  return <Loaded resource={useResource(() => loadDifferences(item))}>{(found) => <Diff of={found} />}</Loaded>;
}

function Revert({ commit }: { commit: Metadata<"Commit"> }) {
  const where = { package_id: commit.items[0]?.packageId ?? NO_PACKAGE, commit_id: commit.id };
  return (
    <PlanDialog
      title={`Revert revision ${commit.revision}`}
      submit="Revert"
      done="Reverted."
      write={(options) => api.post("/packages/{package_id}/commits/{commit_id}/revert", options, where)}
      onDone={() => navigate(link("commits"))}
    />
  );
}

export function CommitPage({ revision }: { revision: number }) {
  const { mayChangePackages } = useViewer();
  const nameOf = useNames();
  const resource = useResource(() => loadCommit(revision), revision);
  const loaded = resource.loaded?.value;
  return (
    <Page
      title={loaded ? titleOf(loaded) : "Commit"}
      back={["commits", "Commits"]}
      actions={
        loaded &&
        mayChangePackages && (
          <Button icon={Undo2} opens={<Revert commit={loaded} />}>
            Revert
          </Button>
        )
      }
    >
      <Loaded resource={resource}>
        {(commit) => (
          <>
            <div class="card">
              <Facts
                of={{
                  Revision: commit.revision,
                  Kind: words(commit.operation),
                  By: nameOf(commit.actor),
                  When: when(commit.createdAt),
                }}
              />
            </div>
            <Card title="Changes" about={count(commit.itemCount, "item")}>
              <div class="padded">
                {commit.items.map((item) => (
                  <Change
                    key={`${item.type} ${item.name} ${item.packageId}`}
                    item={item}
                    open={commit.items.length <= 3}
                  >
                    {() => <ItemDiff item={item} />}
                  </Change>
                ))}
              </div>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
