import { RotateCw } from "lucide";
import { api } from "../api/client";
import type { Automation } from "../api/types";
import { usePolling, useResource } from "../app/loading";
import { link } from "../app/router";
import { useNames } from "../people/directory";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Form";
import { count, duration, when, words } from "../ui/format";
import { Card, Facts, Named, Page } from "../ui/Page";
import { Loaded, Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { act } from "../ui/Toast";
import { RunGraph } from "./RunGraph";

type Run = Automation<"Run">;

function Actions({ run }: { run: Run }) {
  const where = { flow: run.flowName, id: run.id };
  async function cancel() {
    const { cancelled } = await api.post("/automation/{flow}/runs/{id}/cancel", {}, where);
    if (!cancelled) throw new Error("The run had already ended.");
  }
  const retry = () => act(() => api.post("/automation/{flow}/runs/{id}/retry", {}, where), "The run went on.");
  const cancelling = (
    <FormDialog title="Cancel this run?" submit="Stop the run" done="Cancelled." danger onSubmit={cancel}>
      <p>It takes no further step. What it has written stays.</p>
    </FormDialog>
  );
  if (run.retryable)
    return (
      <Button kind="primary" icon={RotateCw} onClick={retry}>
        Retry the failed step
      </Button>
    );
  return run.status === "running" || run.status === "paused" ? (
    <Button opens={cancelling}>Cancel the run</Button>
  ) : null;
}

function Details({ run }: { run: Run }) {
  const nameOf = useNames();
  const { trigger, summary, graph } = run;
  const values = run.variables ?? run.output;
  const labels = new Map(graph?.nodes.map((node) => [node.id, node.label]));
  return (
    <>
      {run.error && <Notice tone="bad">{run.error}</Notice>}
      <div class="card">
        <Facts
          of={{
            Status: <Badge of={run.status} />,
            Trigger: trigger?.parentRunId ? (
              <a href={link("runs", trigger.parentRunId)}>Another run</a>
            ) : (
              words(trigger?.type ?? "")
            ),
            Record: trigger?.recordId && `${trigger.object ?? ""} ${trigger.recordId}`,
            "Started by": nameOf(trigger?.userId),
            Started: when(run.startedAt),
            Took: duration(run.durationMs),
            "Goes on": when(run.waitingUntil),
            Records: summary && `${summary.selected} read, ${summary.acted} written`,
          }}
        />
      </div>
      <div class="columns">
        {graph && (
          <Card title="Course" about="On the flow as it was when the run began.">
            <RunGraph run={run} graph={graph} />
          </Card>
        )}
        <Card
          title="Steps"
          about={run.omittedSteps > 0 && `The log omits ${count(run.omittedSteps, "step")} in the middle.`}
        >
          <Table
            rows={run.steps}
            empty={["No steps to show", "A run that has system rights shows its steps only to admins."]}
            columns={{
              Node: (step) => (
                <Named
                  name={labels.get(step.nodeId) || step.nodeId}
                  detail={step.error?.message ?? step.warnings?.join(" ")}
                />
              ),
              Outcome: (step) => <Badge of={step.status} />,
              Took: (step) => <time>{duration(step.durationMs)}</time>,
            }}
          />
        </Card>
      </div>
      {run.valuesWithheld && (
        <Notice tone="info">
          Its values and the causes of its errors are left out, since you may not read all that it has read.
        </Notice>
      )}
      {Object.keys(values ?? {}).length > 0 && (
        <Card title={run.variables ? "Variables" : "Output"}>
          <pre class="padded">{JSON.stringify(values, null, 2)}</pre>
        </Card>
      )}
    </>
  );
}

export function RunPage({ id }: { id: string }) {
  const resource = useResource(() => api.get("/automation/_runs/{id}", { id }), id);
  const run = resource.loaded?.value;
  usePolling(run?.status === "running");
  return (
    <Page
      title={run?.graph?.label || run?.flowName || "Run"}
      about={id}
      back={["runs", "Flow runs"]}
      actions={run && <Actions run={run} />}
    >
      <Loaded resource={resource}>{(loaded) => <Details run={loaded} />}</Loaded>
    </Page>
  );
}
