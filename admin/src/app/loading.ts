import { useEffect, useState } from "preact/hooks";
import { asRefusal, type Refusal } from "../api/refusal";
import { createStore } from "./store";

const generation = createStore(0);

/** Has all that is on the screen read again. Each part shows what it had until its answer arrives. */
export const refresh = () => generation.set(generation.get() + 1);

/** Counts the calls that found the session ended. */
export const lapses = createStore(0);

export interface Resource<T> {
  /** Unset until the first answer. */
  loaded?: { value: T };
  error?: Refusal;
}

/** Loads again after `refresh`, and from nothing when `key` changes. */
export function useResource<T>(load: () => Promise<T>, ...key: unknown[]): Resource<T> {
  const [state, setState] = useState<Resource<T> & { id?: string }>({});
  const id = JSON.stringify(key);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `id` stands for all that `load` depends on
  useEffect(() => {
    let current = true;
    load().then(
      (value) => current && setState({ id, loaded: { value } }),
      (thrown) => {
        const error = asRefusal(thrown);
        if (error.code === "UNAUTHENTICATED") lapses.set(lapses.get() + 1);
        if (current) setState((before) => ({ id, error, loaded: before.id === id ? before.loaded : undefined }));
      },
    );
    return () => {
      current = false;
    };
  }, [id, generation.use()]);
  return state.id === id ? state : {};
}

/** Refreshes every few seconds while something is under way and the page is in view. */
export function usePolling(active: boolean) {
  useEffect(() => {
    if (!active) return;
    const timer = setInterval(() => document.hidden || refresh(), 3000);
    return () => clearInterval(timer);
  }, [active]);
}
