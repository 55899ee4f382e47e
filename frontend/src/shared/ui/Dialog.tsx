import { type ReactNode, useEffect, useId, useLayoutEffect, useRef } from "react";
import "./Dialog.css";

interface Props {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** Modal for as long as it is rendered. The browser traps focus, and gives it back on closing. */
export function Dialog({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // A focused field would raise a phone's keyboard over the buttons.
    if (matchMedia("(pointer: coarse)").matches) element?.focus();
    return () => element?.close();
  }, []);
  // It is about the view that it was opened in, so Back and Forward close it as Esc does.
  useEffect(() => {
    const close = () => dialog.current?.close();
    addEventListener("popstate", close);
    return () => removeEventListener("popstate", close);
  }, []);
  return (
    <dialog
      ref={dialog}
      tabIndex={-1}
      aria-labelledby={titleId}
      onClose={({ currentTarget }) => currentTarget.open || onClose()}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>
  );
}

export const CloseButton = ({ onClick, children }: { onClick: () => void; children?: ReactNode }) => (
  <div className="dialog-buttons">
    {children}
    <button type="button" className="button" onClick={onClick}>
      Close
    </button>
  </div>
);
