import type { Metadata } from "../api/types";
import { Badge } from "../ui/Badge";
import { count, words } from "../ui/format";
import { Notice } from "../ui/states";
import { Table } from "../ui/Table";
import { Change, Diff } from "./Change";
import { differences } from "./differences";

export interface Receipt {
  plan?: Metadata<"Plan">;
  advisories?: Metadata<"Advisory">[];
}

type Step = Metadata<"StorageStep">;

const target = (step: Step) => [step.object, step.field].filter(Boolean).join(".");

const LOSSES: Record<string, string> = {
  drop: "is destroyed for good",
  retire: "is retired, until a revert or a reinstall brings it back",
  keep_invalid: "keeps values that break its new rules",
};

export const destructiveSteps = (plan?: Metadata<"Plan">) =>
  plan?.storage.filter((step) => step.action === "drop" || (step.action in LOSSES && step.rows > 0)) ?? [];

const Findings = ({ tone, title, lines }: { tone: "bad" | "warn" | "info"; title: string; lines: string[] }) =>
  lines.length ? (
    <Notice tone={tone}>
      <strong>{title}</strong>
      <ul>
        {lines.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </Notice>
  ) : null;

/** What a write would do: first what needs a decision, then tables and items. */
export function Plan({ plan, advisories = [] }: Receipt) {
  if (!plan) return null;
  return (
    <>
      <Findings
        tone="bad"
        title="Destructive"
        lines={destructiveSteps(plan).map(
          (step) => `${target(step)} ${LOSSES[step.action]} (${count(step.rows, "row")}).`,
        )}
      />
      <Findings
        tone="warn"
        title="Conflicts with customisations"
        lines={plan.conflicts.map((each) => `${each.name} ${each.path}: ${each.message}`)}
      />
      <Findings tone="warn" title="Advisories" lines={advisories.map((each) => `${each.name}: ${each.message}`)} />
      <Findings
        tone="info"
        title="Stored, but not run"
        lines={plan.notRun.map((each) => `${words(each.type)} ${each.name}: ${each.reason}`)}
      />
      {plan.storage.length > 0 && (
        <section aria-label="Tables and fields">
          <Table
            rows={plan.storage}
            empty={["No table changes"]}
            columns={{
              "Table or field": (step) => <code>{target(step)}</code>,
              Step: (step) => <Badge of={step.action} />,
              "Rows affected": (step) => step.rows.toLocaleString(),
            }}
          />
        </section>
      )}
      {plan.rewrittenRows > 0 && (
        <p class="muted">It rewrites {count(plan.rewrittenRows, "row")}, and writes to them wait meanwhile.</p>
      )}
      <section aria-label="Items">
        <p class="muted">
          {plan.changes.length ? `It changes ${count(plan.changes.length, "item")}.` : "No definition changes."}
        </p>
        {plan.changes.map((change) => (
          <Change key={`${change.type} ${change.name} ${change.packageId} ${change.action}`} item={change}>
            {() => <Diff of={differences(change.before ?? undefined, change.after ?? undefined)} />}
          </Change>
        ))}
      </section>
    </>
  );
}
