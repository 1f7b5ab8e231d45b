import { CircleAlert, CircleCheck, Inbox, Info, TriangleAlert } from "lucide";
import type { ComponentChildren } from "preact";
import type { Refusal } from "../api/refusal";
import { type Resource, refresh } from "../app/loading";
import { Icon } from "./Icon";

const ICONS = { bad: CircleAlert, warn: TriangleAlert, info: Info, good: CircleCheck };

export const Notice = ({ tone, children }: { tone: keyof typeof ICONS; children: ComponentChildren }) => (
  <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
    <Icon of={ICONS[tone]} />
    <div>{children}</div>
  </div>
);

/** Refusals put the names of keys and commands between backticks. */
const withCode = (text: string) =>
  text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? <code key={place}>{part}</code> : part));

export const Problem = ({
  error,
  tone = "bad",
  children,
}: {
  error: Refusal;
  tone?: "bad" | "warn";
  children?: ComponentChildren;
}) => (
  <Notice tone={tone}>
    <p>{withCode(error.message)}</p>
    {error.issues.length > 0 && (
      <ul>
        {error.issues.map((issue) => (
          <li key={issue}>{withCode(issue)}</li>
        ))}
      </ul>
    )}
    {children}
  </Notice>
);

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="empty">
    <Icon of={Inbox} />
    <strong>{title}</strong>
    {children && <p class="muted">{children}</p>}
  </div>
);

export const Loading = () => (
  <div class="loading" role="status" aria-label="Loading">
    <i />
    <i />
    <i />
  </div>
);

/** Shows that a resource is loading or has failed, and otherwise what `children` makes of it. */
export function Loaded<T>({
  resource,
  children,
}: {
  resource: Resource<T>;
  children: (value: T) => ComponentChildren;
}) {
  const { loaded, error } = resource;
  return (
    <>
      {error && (
        <Problem error={error}>
          <button type="button" onClick={refresh}>
            Try again
          </button>
        </Problem>
      )}
      {loaded ? children(loaded.value) : !error && <Loading />}
    </>
  );
}
