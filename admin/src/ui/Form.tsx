import { type ComponentChildren, isValidElement } from "preact";
import { useState } from "preact/hooks";
import { asRefusal, type Refusal } from "../api/refusal";
import { refresh } from "../app/loading";
import { CloseButton, closeDialog, Dialog, openDialog } from "./Dialog";
import { Problem } from "./states";
import { announce } from "./Toast";

/** What a form's inputs hold, by name. */
export interface Values {
  (name: string): string;
  all: (name: string) => string[];
}

interface Props {
  /** The label of its button. */
  submit: string;
  danger?: boolean;
  onSubmit: (values: Values) => unknown;
  /** Buttons beside its own. */
  beside?: ComponentChildren;
  children?: ComponentChildren;
}

const reveal = (element: Element | null) => void element?.scrollIntoView({ block: "nearest" });

/** Sends once at a time, and shows a refusal above its button with the inputs kept. */
export function Form({ submit, danger, onSubmit, beside, children }: Props) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Refusal>();

  async function send(form: HTMLFormElement) {
    const data = new FormData(form);
    const all = (name: string) => data.getAll(name).map(String);
    setBusy(true);
    setError(undefined);
    try {
      await onSubmit(Object.assign((name: string) => all(name)[0] ?? "", { all }));
    } catch (thrown) {
      setError(asRefusal(thrown));
    }
    setBusy(false);
  }

  return (
    <form
      class="form"
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) send(event.currentTarget);
      }}
    >
      {children}
      {error && (
        <div ref={reveal}>
          <Problem error={error} />
        </div>
      )}
      <footer class="row">
        {beside}
        <button type="submit" class={danger ? "danger" : "primary"} aria-disabled={busy}>
          {submit}
        </button>
      </footer>
    </form>
  );
}

/** A form in a dialog. If `onSubmit` gives another dialog, that follows. Otherwise it closes, and says `done`. */
export function FormDialog({
  title,
  done,
  wide,
  onSubmit,
  ...form
}: Props & { title: string; done?: string; wide?: boolean }) {
  async function send(values: Values) {
    const next = await onSubmit(values);
    refresh();
    if (isValidElement(next)) return openDialog(next);
    closeDialog();
    if (done) announce(done);
  }
  return (
    <Dialog title={title} wide={wide}>
      <Form {...form} onSubmit={send} beside={<CloseButton />} />
    </Dialog>
  );
}
