import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asRefusal, type Refusal } from "../api/refusal";
import { refresh } from "../app/loading";
import { CloseButton, closeDialog, Dialog } from "../ui/Dialog";
import { Form } from "../ui/Form";
import { Checkbox, Input } from "../ui/inputs";
import { Loading, Problem } from "../ui/states";
import { announce } from "../ui/Toast";
import { destructiveSteps, Plan, type Receipt } from "./Plan";

export interface WriteOptions {
  dryRun?: boolean;
  withDocuments?: boolean;
  force: boolean;
  ifRevision?: number;
  message?: string;
}

/** A checkbox that changes the write, and so has it planned again. */
export interface Switch {
  name: string;
  label: string;
  /** It is offered only after a refusal that this accepts. */
  lifts?: (refusal: Refusal) => boolean;
}

interface Props<R> {
  title: string;
  submit: string;
  done: string;
  switches?: Switch[];
  /** `on` has the switches that are on, each with the refusal that it lifts. `planned` is the dry run's answer. */
  write: (options: WriteOptions, on: Map<string, Refusal | undefined>, planned?: R) => Promise<R>;
  summary?: (planned: R) => ComponentChildren;
  onDone?: () => void;
}

const FORCE: Switch = {
  name: "force",
  label: "Go ahead anyway, and show me that plan",
  lifts: ({ code }) => ["DESTRUCTIVE_CHANGE", "METADATA_CONFLICT", "MANIFEST_CONFLICT"].includes(code),
};

/** Shows a write's dry run, and then makes exactly that change, or none if the environment has moved on. */
export function PlanDialog<R extends Receipt>({
  title,
  submit,
  done,
  switches = [],
  write,
  summary,
  onDone,
}: Props<R>) {
  const [on, setOn] = useState(new Map<string, Refusal | undefined>());
  const [answer, setAnswer] = useState<{ on: unknown; planned?: R; refusal?: Refusal }>();
  const [outdated, setOutdated] = useState<Refusal>();
  const { planned, refusal } = answer?.on === on ? answer : ({} as Partial<NonNullable<typeof answer>>);
  const force = on.has("force");

  // biome-ignore lint/correctness/useExhaustiveDependencies: a dry run holds up writes, so only a new choice repeats it
  useEffect(() => {
    let current = true;
    write({ dryRun: true, withDocuments: true, force }, on).then(
      (planned) => current && setAnswer({ on, planned }),
      (error) => current && setAnswer({ on, refusal: asRefusal(error) }),
    );
    return () => {
      current = false;
    };
  }, [on]);

  function toggle({ name, lifts }: Switch, checked: boolean) {
    const next = new Map(on);
    if (checked) next.set(name, lifts && refusal);
    else next.delete(name);
    setOutdated(undefined);
    setOn(next);
  }

  async function commit(message: string) {
    setOutdated(undefined);
    try {
      await write({ force, message, ifRevision: planned?.plan?.revision }, on, planned);
    } catch (error) {
      if (asRefusal(error).code !== "METADATA_CONFLICT") throw error;
      setOutdated(asRefusal(error));
      return setOn(new Map(on));
    }
    closeDialog();
    onDone?.();
    refresh();
    announce(done);
  }

  const offered = [...switches, FORCE].filter(
    ({ name, lifts }) => !lifts || on.has(name) || (refusal && lifts(refusal)),
  );
  const destructive = destructiveSteps(planned?.plan).length > 0;
  return (
    <Dialog title={title} wide>
      <div class="form">
        {outdated && (
          <Problem error={outdated} tone="warn">
            <strong>Nothing was changed. This is the plan as things stand.</strong>
          </Problem>
        )}
        {[...on].map(([name, lifted]) => lifted && <Problem key={name} error={lifted} tone="warn" />)}
        {refusal && <Problem error={refusal} />}
        {offered.map((each) => (
          <Checkbox
            key={each.name}
            label={each.label}
            checked={on.has(each.name)}
            onToggle={(checked) => toggle(each, checked)}
          />
        ))}
        {!planned && !refusal && <Loading />}
        {planned ? (
          <Form
            submit={submit}
            danger={destructive}
            onSubmit={(values) => commit(values("message"))}
            beside={<CloseButton />}
          >
            {summary?.(planned)}
            <Plan {...planned} />
            <Input label="Message for the commit" name="message" placeholder="Optional" autocomplete="off" />
            {destructive && <Checkbox label="I accept the destructive steps" required />}
          </Form>
        ) : (
          <footer class="row">
            <CloseButton />
          </footer>
        )}
      </div>
    </Dialog>
  );
}
