import type { Automation } from "../api/types";
import { toneOf } from "../ui/Badge";
import { words } from "../ui/format";
import { Graph } from "../ui/Graph";

type Run = Automation<"Run">;

/** How a node went: by its latest step, or by the summary if the log omits it. Nothing if it was not reached. */
function outcomeOf(run: Run, id: string) {
  if (run.waitingAt === id) return run.status === "paused" ? "paused" : "cancelled";
  const step = run.steps.findLast((each) => each.nodeId === id && each.status !== "skipped");
  const status = step?.status ?? run.summary?.nodes.find((each) => each.nodeId === id)?.status;
  return status === "skipped" ? undefined : status;
}

/** The version of its flow that a run began with, coloured by how each node went. */
export function RunGraph({ run, graph }: { run: Run; graph: Automation<"FlowGraph"> }) {
  const outcomes = new Map(graph.nodes.map((node) => [node.key, outcomeOf(run, node.id)]));
  const counts = new Map(run.summary?.nodes.map((node) => [node.nodeId, node.runs]));
  const gates = new Map(run.summary?.gates.map((gate) => [`${gate.nodeId} ${gate.edgeId}`, gate.skipped]));
  const ids = new Map(graph.nodes.map((node) => [node.key, node.id]));

  const nodes = graph.nodes.map(({ key, id, type, label }) => {
    const outcome = outcomes.get(key);
    const times = counts.get(id) ?? 0;
    const content = (
      <div class={`node ${outcome ? toneOf(outcome) : "untaken"}`} title={`${label || id} (${id})`}>
        <strong class="clip">{label || id}</strong>
        <small class="clip">
          {words(type)} · {outcome ?? "not run"}
          {times > 1 && ` ×${times.toLocaleString()}`}
        </small>
      </div>
    );
    return { id: key, content, width: 210, height: 60 };
  });

  const edges = graph.edges.map(({ id, source, target, label, fault }) => {
    const from = ids.get(source) ?? "";
    const alwaysSkipped = (gates.get(`${from} ${id}`) ?? -1) >= (counts.get(from) ?? 0);
    const left = outcomes.get(source) === (fault ? "failure" : "success") || !(id || fault);
    const taken = left && outcomes.get(target) && !alwaysSkipped;
    return {
      from: source,
      to: target,
      label: label || (fault ? "on failure" : ""),
      style: taken ? (fault ? "bad" : "good") : "untaken dashed",
    };
  });

  return <Graph label="Graph of the run" direction="TB" nodes={nodes} edges={edges} />;
}
