import { autocompletion, type CompletionSource } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintGutter } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { queryClient } from "@/shared/api/queryClient";
import { type JsonSchema, suggestionsFor } from "./suggestions";

const readSchema = () =>
  queryClient.fetchQuery<JsonSchema>({
    queryKey: ["workflow schema"],
    queryFn: async () => (await fetch("/api/v1/schema/workflow.json")).json(),
    staleTime: Infinity,
  });

const complete: CompletionSource = async (context) => {
  const word = context.matchBefore(/[\w./][\w./-]*/);
  const isOnBlockLine = context.matchBefore(/^ *(- +)?([\w./-]+: +)?[\w./-]*/);
  if (!isOnBlockLine || (!word && !context.explicit)) return null;
  // Without the schema there is nothing to offer, and the check beside the editor says why.
  const schema = await readSchema().catch(() => ({}));
  const options = suggestionsFor(schema, context.state.sliceDoc(0, context.pos), context.state.sliceDoc());
  return { from: word?.from ?? context.pos, options, validFor: /^[\w./-]*$/ };
};

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--running)" },
  { tag: tags.string, color: "var(--succeeded)" },
  { tag: [tags.comment, tags.punctuation, tags.meta], color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "12.5px / 20px var(--mono)", fontVariantLigatures: "none" },
  ".cm-content": { padding: "8px 0", caretColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-gutters": { background: "var(--surface-sunken)", color: "var(--muted)", borderColor: "var(--line)" },
  ".cm-lineNumbers .cm-gutterElement": { paddingLeft: "12px" },
  ".cm-tooltip": { background: "var(--surface-raised)", border: "1px solid var(--line-strong)" },
});

export const extensions = [
  yaml(),
  syntaxHighlighting(colours),
  lineNumbers(),
  lintGutter(),
  history(),
  autocompletion({ override: [complete], icons: false }),
  keymap.of([...defaultKeymap, ...historyKeymap]),
  placeholder("Paste a workflow or Kubernetes manifests. Ctrl+Space completes."),
  EditorView.lineWrapping,
  EditorView.contentAttributes.of({ "aria-label": "Workflow file", tabindex: "0" }),
  theme,
];
