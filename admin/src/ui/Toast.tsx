import { useEffect } from "preact/hooks";
import { asRefusal } from "../api/refusal";
import { refresh } from "../app/loading";
import { createStore } from "../app/store";
import { Notice } from "./states";

const latest = createStore<{ tone: "good" | "bad"; text: string } | null>(null);

export const announce = (text: string) => latest.set({ tone: "good", text });

/** Makes a change that needs no form, and says how it went. */
export async function act(change: () => Promise<unknown>, done?: string) {
  try {
    await change();
    if (done) announce(done);
  } catch (error) {
    latest.set({ tone: "bad", text: asRefusal(error).message });
  }
  refresh();
}

/** A success fades by itself. A failure stays until it is dismissed. */
export function Toast() {
  const message = latest.use();
  useEffect(() => {
    if (message?.tone !== "good") return;
    const timer = setTimeout(() => latest.set(null), 4000);
    return () => clearTimeout(timer);
  }, [message]);
  return (
    <div class="toast" aria-live="polite">
      {message && (
        <Notice tone={message.tone}>
          <p>{message.text}</p>
          {message.tone === "bad" && (
            <button type="button" onClick={() => latest.set(null)}>
              Dismiss
            </button>
          )}
        </Notice>
      )}
    </div>
  );
}
