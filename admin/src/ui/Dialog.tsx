import { type ComponentChildren, Fragment, type VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { createStore } from "../app/store";

// One at a time, and outside the page, so that it outlives the row that opened it.
const shown = createStore<{ key: number; dialog?: VNode }>({ key: 0 });

export const openDialog = (dialog?: VNode) => shown.set({ key: shown.get().key + 1, dialog });

export const closeDialog = () => openDialog();

export function DialogHost() {
  const { key, dialog } = shown.use();
  return <Fragment key={key}>{dialog}</Fragment>;
}

export function Dialog({ title, wide, children }: { title: string; wide?: boolean; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close(); // which gives the focus back
  }, []);
  return (
    <dialog ref={element} class={wide ? "wide" : ""} aria-labelledby={id} onCancel={closeDialog}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

export const CloseButton = ({ children = "Cancel" }: { children?: string }) => (
  <button type="button" onClick={closeDialog}>
    {children}
  </button>
);
