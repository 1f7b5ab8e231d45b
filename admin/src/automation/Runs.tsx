import { useState } from "preact/hooks";
import { api } from "../api/client";
import { type Automation, labelOf, listItems } from "../api/types";
import { refresh, useResource } from "../app/loading";
import { link } from "../app/router";
import { useViewer } from "../app/viewer";
import { useNames } from "../people/directory";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { duration, when, words } from "../ui/format";
import { Filter } from "../ui/inputs";
import { Card, Named, Page } from "../ui/Page";
import { PagedTable } from "../ui/Table";

type Status = Automation<"Run">["status"];
const STATUSES: Status[] = ["running", "paused", "completed", "failed", "cancelled"];

export function Runs() {
  const { admin } = useViewer();
  const nameOf = useNames();
  const [flow, setFlow] = useState("");
  const [status, setStatus] = useState<Status>();
  const flows = useResource(() => listItems("flow")).loaded?.value ?? [];
  const labels = new Map(flows.map((each) => [each.name, labelOf(each)]));

  async function load(cursor: string, limit: number) {
    const { runs, nextCursor } = await api.get("/automation/_runs", { flow, status, cursor, limit });
    return { rows: runs, next: nextCursor };
  }

  return (
    <Page
      title="Flow runs"
      about={admin ? "What this organization's flows have done, and where they wait." : "The runs that you started."}
      actions={<Button onClick={refresh}>Refresh</Button>}
    >
      <Card
        title="Runs"
        actions={
          <>
            <Filter label="Flow" choices={[...labels]} onChoose={setFlow} />
            <Filter
              label="Status"
              choices={STATUSES.map((each) => [each, words(each)])}
              onChoose={(value) => setStatus(value as Status)}
            />
          </>
        }
      >
        <PagedTable
          key={`${flow} ${status}`}
          load={load}
          empty={
            flow || status
              ? ["No run matches"]
              : ["No flow has run yet", "Runs appear here as actions, records and schedules start them."]
          }
          columns={{
            Flow: (run) => (
              <Named
                name={labels.get(run.flowName) ?? run.flowName}
                detail={words(run.trigger?.type ?? "")}
                href={link("runs", run.id)}
              />
            ),
            Status: (run) => <Badge of={run.status} />,
            "Started by": (run) => nameOf(run.trigger?.userId),
            Started: (run) => <time>{when(run.startedAt)}</time>,
            Took: (run) => duration(run.durationMs),
          }}
        />
      </Card>
    </Page>
  );
}
