import { useState } from "preact/hooks";
import { api } from "../api/client";
import { Refusal } from "../api/refusal";
import type { Item, Metadata } from "../api/types";
import { Button } from "../ui/Button";
import { openDialog } from "../ui/Dialog";
import { FormDialog } from "../ui/Form";
import { Select } from "../ui/inputs";
import { act } from "../ui/Toast";
import { PlanDialog, type WriteOptions } from "./PlanDialog";
import { type Definition, reviewRenames, type Subject } from "./renames";

export const NO_PACKAGE = "sys_metadata";

/** Drafts that go live together: all of a package's, or one that has no package. */
export interface Batch {
  packageId: string;
  drafts: Metadata<"Draft">[];
}

type Loaded = { subjects: (Subject & { version: string })[]; liveObjects: Definition[] };

async function loadSubjects({ packageId, drafts }: Batch): Promise<Loaded> {
  const stored = async (type: string, name: string) =>
    (await api.get("/meta/{type}/{name}/layers", { type, name, packageId })).overlay as Definition;
  const names = async (type: string) =>
    ((await api.get("/meta/{type}", { type, packageId })).items as Item[]).map((each) => each.name);
  const subjects: Loaded["subjects"] = [];
  let liveObjects: Definition[] = [];
  for (const type of ["object", "object_extension", "picklist"]) {
    const ofType = drafts.filter((draft) => draft.type === type);
    const live = ofType.length ? await names(type) : [];
    for (const { name } of ofType) {
      const { item, version } = await api.get("/meta/{type}/{name}", { type, name, packageId, state: "draft" });
      subjects.push({
        type,
        version,
        draft: { ...(item as Definition), name },
        live: live.includes(name) ? await stored(type, name) : undefined,
      });
    }
    if (type === "object" && ofType.some(({ name }) => !live.includes(name))) {
      liveObjects = await Promise.all(live.map((name) => stored(type, name)));
    }
  }
  return { subjects, liveObjects: liveObjects.filter(Boolean) };
}

async function publish({ packageId, drafts: [first] }: Batch, write: WriteOptions) {
  const options = { ...write, followRenames: true };
  if (packageId === NO_PACKAGE && first) {
    return api.post("/meta/{type}/{name}/publish", { ...options, packageId }, { type: first.type, name: first.name });
  }
  const answer = await api.post("/packages/{package_id}/publish-drafts", options, { package_id: packageId });
  if (answer.success) return answer;
  // This route reports a refusal with the status 200.
  const [cause, ...others] = answer.failed.filter((each) => each.code !== "BATCH_ABORTED");
  if (!cause) throw new Refusal("NO_DRAFT", "These drafts have been published or discarded meanwhile.");
  const { issues = [] } = (cause.details ?? {}) as { issues?: unknown[] };
  throw new Refusal(cause.code, cause.error, {
    issues: [...issues, ...others.map((each) => ({ message: each.error }))],
  });
}

const PublishPlan = ({ batch }: { batch: Batch }) => (
  <PlanDialog
    title="Publish drafts"
    submit="Publish"
    done="Published."
    write={async (options) => publish(batch, options)}
  />
);

function Renames({ batch, subjects, liveObjects }: Loaded & { batch: Batch }) {
  const [answers, setAnswers] = useState(new Map<string, string>());
  const { questions, drafts } = reviewRenames(subjects, liveObjects, answers);

  async function save() {
    for (const [index, subject] of subjects.entries()) {
      const draft = drafts[index];
      if (!draft || JSON.stringify(draft) === JSON.stringify(subject.draft)) continue;
      const where = { type: subject.type, name: draft.name, packageId: batch.packageId, mode: "draft" };
      const { version } = await api.put("/meta/{type}/{name}", draft, { ...where, "If-Match": subject.version });
      Object.assign(subject, { draft, version }); // in case a later one is refused, and this is sent again
    }
    return <PublishPlan batch={batch} />;
  }

  return (
    <FormDialog title="Is this a rename?" submit="Show the plan" onSubmit={save}>
      <p class="muted">
        What is renamed keeps its values, and views and other items follow it. Your answers are saved in the drafts.
      </p>
      {questions.map(({ id, label, otherwise, choices, answer }) => (
        <Select
          key={id}
          label={label}
          none={otherwise}
          choices={choices}
          initial={answer}
          onChoose={(value) => setAnswers(new Map(answers).set(id, value))}
        />
      ))}
    </FormDialog>
  );
}

/** Asks about renames, if the drafts may hold any, and then shows the plan. */
export function PublishButton({ batch }: { batch: Batch }) {
  async function begin() {
    const loaded = await loadSubjects(batch);
    const { questions } = reviewRenames(loaded.subjects, loaded.liveObjects, new Map());
    openDialog(questions.length ? <Renames batch={batch} {...loaded} /> : <PublishPlan batch={batch} />);
  }
  return (
    <Button kind="primary" onClick={() => act(begin)}>
      Review and publish
    </Button>
  );
}
