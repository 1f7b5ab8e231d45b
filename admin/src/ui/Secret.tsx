import { useState } from "preact/hooks";
import { CloseButton, Dialog } from "./Dialog";

/** A value to take elsewhere. */
export function Copyable({ label, value }: { label: string; value: string }) {
  const [copied, setCopied] = useState(false);
  return (
    <div class="copyable">
      <output aria-label={label}>{value}</output>
      {/* Browsers give the clipboard only to pages under HTTPS or on loopback. */}
      {isSecureContext && (
        <button type="button" onClick={() => navigator.clipboard.writeText(value).then(() => setCopied(true))}>
          {copied ? "Copied" : "Copy"}
        </button>
      )}
    </div>
  );
}

export const SecretDialog = ({
  title,
  value,
  advice = "Copy it now. It is not shown again.",
}: {
  title: string;
  value: string;
  advice?: string;
}) => (
  <Dialog title={title}>
    <div class="form">
      <p>{advice}</p>
      <Copyable label={title} value={value} />
      <footer class="row">
        <CloseButton>Done</CloseButton>
      </footer>
    </div>
  </Dialog>
);
