import { api } from "../api/client";
import type { Metadata } from "../api/types";
import { useResource } from "../app/loading";
import { useNames } from "../people/directory";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { count, when, words } from "../ui/format";
import { Card, Named, Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Table } from "../ui/Table";
import { type Batch, NO_PACKAGE, PublishButton } from "./Publish";

type Draft = Metadata<"Draft">;

function batchesOf(drafts: Draft[]): Batch[] {
  const packages = new Set(drafts.flatMap((draft) => draft.packageId ?? []));
  return [
    ...[...packages].map((packageId) => ({
      packageId,
      drafts: drafts.filter((draft) => draft.packageId === packageId),
    })),
    ...drafts.filter((draft) => !draft.packageId).map((draft) => ({ packageId: NO_PACKAGE, drafts: [draft] })),
  ];
}

const Discard = ({ draft: { type, name, packageId, version } }: { draft: Draft }) => (
  <FormDialog
    title={`Discard the draft of ${name}?`}
    submit="Discard"
    done="Discarded."
    danger
    onSubmit={() =>
      api.delete("/meta/{type}/{name}", {
        type,
        name,
        packageId: packageId ?? NO_PACKAGE,
        state: "draft",
        "If-Match": version,
      })
    }
  >
    <p>Its edits cannot be brought back. What is live stays as it is.</p>
  </FormDialog>
);

export function Drafts() {
  const batches = useResource(async () => batchesOf((await api.get("/meta/_drafts")).drafts));
  const nameOf = useNames();
  return (
    <Page title="Drafts" about="Edits that wait to go live. A package's drafts are published together.">
      <Loaded resource={batches}>
        {(all) =>
          all.length ? (
            all.map((batch) => (
              <Card
                key={`${batch.packageId} ${batch.drafts[0]?.type} ${batch.drafts[0]?.name}`}
                title={batch.packageId === NO_PACKAGE ? "In no package" : batch.packageId}
                about={count(batch.drafts.length, "draft")}
                actions={<PublishButton batch={batch} />}
              >
                <Table
                  rows={batch.drafts}
                  empty={["No drafts"]}
                  columns={{
                    Item: (draft) => <Named name={draft.name} detail={words(draft.type)} />,
                    "Edited by": (draft) => nameOf(draft.updatedBy),
                    When: (draft) => when(draft.updatedAt),
                  }}
                  actions={(draft) => (
                    <Button kind="quiet" opens={<Discard draft={draft} />}>
                      Discard
                    </Button>
                  )}
                />
              </Card>
            ))
          ) : (
            <div class="card">
              <Empty title="Nothing waits to be published">
                What is saved as a draft, in Studio or through the API, appears here.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
