import type { IconNode } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { openDialog } from "./Dialog";
import { Icon } from "./Icon";

interface Props {
  kind?: "primary" | "danger" | "quiet";
  icon?: IconNode;
  /** The dialog that it opens. */
  opens?: VNode;
  /** The button ignores clicks until this is done. */
  onClick?: () => unknown;
  children: ComponentChildren;
}

export function Button({ kind, icon, opens, onClick, children }: Props) {
  const [busy, setBusy] = useState(false);
  async function click() {
    if (opens) return openDialog(opens);
    if (busy) return;
    setBusy(true);
    await onClick?.();
    setBusy(false);
  }
  return (
    <button type="button" class={kind} aria-disabled={busy} onClick={click}>
      {icon && <Icon of={icon} />}
      {children}
    </button>
  );
}
