import { setDiagnostics } from "@codemirror/lint";
import type { Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";
import type { FileError } from "@/shared/api/types";
import { extensions } from "./extensions";

export interface EditorHandle {
  replace: (text: string) => void;
  reveal: (error: FileError) => void;
}

interface Props {
  initialText: string;
  errors: FileError[] | undefined;
  onChange: (text: string) => void;
  ref: Ref<EditorHandle>;
}

function rangeOf(text: Text, { line, column }: FileError) {
  const { from: start, to: end } = text.line(Math.min(Math.max(line, 1), text.lines));
  const from = Math.min(start + Math.max(column - 1, 0), end);
  return { from, to: from + (/^[^\s:,}\]]*/.exec(text.sliceString(from, end))?.[0].length ?? 0) };
}

export function Editor({ initialText, errors, onChange, ref }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const report = useEffectEvent(onChange);
  const firstText = useRef(initialText);

  useEffect(() => {
    if (!host.current) return;
    // In a shadow root CodeMirror needs no <style> element, which the content security policy forbids.
    const root = host.current.shadowRoot ?? host.current.attachShadow({ mode: "open" });
    const listener = EditorView.updateListener.of(
      ({ docChanged, state }) => docChanged && report(`${state.doc}`),
    );
    const created = new EditorView({
      root,
      parent: root,
      doc: firstText.current,
      extensions: [extensions, listener],
    });
    view.current = created;
    return () => {
      firstText.current = `${created.state.doc}`;
      created.destroy();
    };
  }, []);

  useEffect(() => {
    if (!view.current || !errors) return;
    const { state } = view.current;
    const marks = errors.map((error) => ({
      ...rangeOf(state.doc, error),
      severity: "error" as const,
      message: error.message,
    }));
    view.current.dispatch(setDiagnostics(state, marks));
  }, [errors]);

  useImperativeHandle(ref, () => ({
    replace: (insert) =>
      view.current?.dispatch({ changes: { from: 0, to: view.current.state.doc.length, insert } }),
    reveal(error) {
      if (!view.current) return;
      view.current.dispatch({
        selection: { anchor: rangeOf(view.current.state.doc, error).from },
        scrollIntoView: true,
      });
      view.current.focus();
    },
  }));

  return <div ref={host} className="editor" />;
}
