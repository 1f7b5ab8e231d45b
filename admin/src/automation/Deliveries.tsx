import { useState } from "preact/hooks";
import { api } from "../api/client";
import type { Automation } from "../api/types";
import { refresh } from "../app/loading";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { count, when, words } from "../ui/format";
import { Filter } from "../ui/inputs";
import { Card, Named } from "../ui/Page";
import { PagedTable } from "../ui/Table";
import { act } from "../ui/Toast";

type Status = Automation<"Delivery">["status"];
const STATUSES: Status[] = ["pending", "delivered", "dead", "cancelled"];

export function Deliveries() {
  const [status, setStatus] = useState<Status>();

  async function load(pageToken: string, limit: number) {
    const { deliveries, nextPageToken } = await api.get("/webhooks/deliveries", { status, pageToken, limit });
    return { rows: deliveries, next: nextPageToken };
  }

  return (
    <Card
      title="Deliveries"
      about="What webhooks and flows have sent, the newest first."
      actions={
        <>
          <Filter
            label="Status"
            choices={STATUSES.map((each) => [each, words(each)])}
            onChoose={(value) => setStatus(value as Status)}
          />
          <Button onClick={refresh}>Refresh</Button>
        </>
      }
    >
      <PagedTable
        key={status}
        load={load}
        empty={[status ? "No delivery matches" : "Nothing has been sent yet"]}
        columns={{
          Source: (each) => <Named name={each.source} detail={each.event} />,
          Status: (each) => <Badge of={each.status} />,
          Attempts: (each) => (
            <div class="named">
              {[count(each.attempts, "attempt"), each.responseStatus && `HTTP ${each.responseStatus}`]
                .filter(Boolean)
                .join(" · ")}
              <small>
                {each.error !== `HTTP ${each.responseStatus}` && each.error}
                {each.status === "pending" && each.nextAttemptAt && ` Next: ${when(each.nextAttemptAt)}`}
              </small>
            </div>
          ),
          Made: (each) => <time>{when(each.createdAt)}</time>,
        }}
        actions={(each) =>
          each.status !== "cancelled" && (
            <Button
              kind="quiet"
              onClick={() => act(() => api.post("/webhooks/redeliver", { deliveryId: each.id }), "Queued.")}
            >
              Send again
            </Button>
          )
        }
      />
    </Card>
  );
}
