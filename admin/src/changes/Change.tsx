import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Badge } from "../ui/Badge";
import { words } from "../ui/format";
import type { Difference } from "./differences";

interface Props {
  item: { action: string; type: string; name: string };
  open?: boolean;
  /** Called only once it is opened. */
  children: () => ComponentChildren;
}

/** One changed item, which opens to show what differs. */
export function Change({ item, open: initially = false, children }: Props) {
  const [open, setOpen] = useState(initially);
  return (
    <details class="change" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Badge of={item.action} /> <span class="muted">{words(item.type)}</span> <code>{item.name}</code>
      </summary>
      {open && children()}
    </details>
  );
}

const signed = (sign: string, value: unknown) => JSON.stringify(value, null, 2).replace(/^/gm, `${sign} `);

export const Diff = ({ of }: { of: Difference[] }) => (
  <div class="diff">
    {!of.length && <p class="muted">Its definition is the same.</p>}
    {of.map(({ path, from, to }) => (
      <div key={path}>
        <code class="muted">{path}</code>
        {from !== undefined && <pre class="bad">{signed("−", from)}</pre>}
        {to !== undefined && <pre class="good">{signed("+", to)}</pre>}
      </div>
    ))}
  </div>
);
