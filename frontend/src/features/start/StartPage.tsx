import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { EVERYWHERE } from "@/shared/access/roles";
import { useRights, useSession } from "@/shared/access/session";
import { api, bodyOf } from "@/shared/api/client";
import { ApiError } from "@/shared/api/errors";
import type { Schemas } from "@/shared/api/types";
import { createDraft } from "@/shared/drafts";
import { useTitle } from "@/shared/navigation/useTitle";
import { useUrlState } from "@/shared/navigation/useUrlState";
import { Notice } from "@/shared/ui/Notice";
import { useDebounced } from "@/shared/useDebounced";
import { ConversionOffer } from "./ConversionOffer";
import { Editor, type EditorHandle } from "./editor/Editor";
import { EXAMPLE_NAMES, exampleNamed } from "./examples";
import { ParameterFields, shownValue, type Values } from "./ParameterFields";
import { PlanDialog } from "./PlanDialog";
import { sourceFrom } from "./upload";
import { Verdict } from "./Verdict";
import "./StartPage.css";

const useDraft = createDraft<{ source: string; namespace?: string }>("workflow", { source: "" });

function useValidation(source: string, chosen: string) {
  const settled = useDebounced(source, 300);
  // Where it may run is for the plan to say. Checking the text only needs some namespace of the person's own.
  const { operated } = useRights();
  const anyOwn = operated.includes(EVERYWHERE) ? null : operated[0];
  // Stored workflows, though, are those of the run's namespace.
  const settledChoice = useDebounced(chosen, 300);
  const namespace = /\buse"?: *["']?workflow:/.test(settled) ? settledChoice || null : anyOwn;
  const { data, error } = useQuery({
    queryKey: ["validation", settled, namespace],
    async queryFn({ signal }) {
      if (!settled.trim()) return null;
      const validation = await bodyOf(
        api.POST("/api/v1/validate", { body: { source: settled, namespace }, signal }),
      );
      return { validation, source: settled };
    },
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  // While the file is broken, the form keeps the parameters that it last had.
  const [lastValid, setLastValid] = useState<Schemas["Validation"]>();
  if (data?.validation.valid && data.validation !== lastValid) setLastValid(data.validation);
  const { parameters = [], hasCron } = lastValid ?? {};
  return { validation: data?.validation, isCurrent: data?.source === source, parameters, hasCron, error };
}

const NO_ERRORS: never[] = [];

export default function StartPage() {
  const { query, change } = useUrlState();
  const example = query.get("example");
  const draft = useDraft();
  const { source } = draft;
  const session = useSession().data;
  const { operated, mayOperate } = useRights();
  const namespace = draft.namespace ?? (mayOperate(session?.namespace ?? "") ? "" : (operated[0] ?? ""));
  const [values, setValues] = useState<Values>(new Map());
  const editor = useRef<EditorHandle>(null);
  const picker = useRef<HTMLInputElement>(null);
  const { validation, isCurrent, parameters, hasCron, error } = useValidation(source, namespace.trim());
  useTitle("New run");
  useEffect(() => {
    if (!example) return;
    editor.current?.replace(exampleNamed(example));
    change({ example: null }); // or a reload would bring it back over the edits
  }, [example, change]);

  const body = {
    source,
    namespace: namespace.trim() || null,
    parameters: Object.fromEntries(parameters.map((each) => [each.name, shownValue(each, values)])),
  };
  const upload = useMutation({ mutationFn: sourceFrom, onSuccess: (text) => editor.current?.replace(text) });
  const planning = useMutation({
    mutationFn: async (intent: "run" | "save") => ({
      intent,
      body,
      plan: await bodyOf(api.POST("/api/v1/plan", { body })),
    }),
  });
  const isReady = isCurrent && validation?.valid;
  const label = (intent: string, text: string) =>
    planning.isPending && planning.variables === intent ? "Planning…" : text;

  const refusals = planning.error instanceof ApiError ? planning.error.errors : [];
  const isShownInPlace = refusals.some(({ path }) =>
    parameters.some(({ name }) => path === `params.${name}`),
  );
  const failure = upload.error ?? (isShownInPlace ? null : planning.error) ?? error;
  return (
    <div className="page">
      <div className="toolbar">
        <h1>New run</h1>
        <select
          className="push"
          aria-label="Example"
          value=""
          onChange={({ target }) => editor.current?.replace(exampleNamed(target.value))}
        >
          <option value="">Examples…</option>
          {EXAMPLE_NAMES.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <button type="button" className="button" onClick={() => picker.current?.click()}>
          <Upload aria-hidden />
          <span className="wide-label">Open files</span>
        </button>
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            if (target.files?.length) upload.mutate([...target.files]);
            target.value = "";
          }}
        />
      </div>
      <div className="start">
        <Editor
          ref={editor}
          initialText={source}
          errors={!source.trim() ? NO_ERRORS : isCurrent ? validation?.errors : undefined}
          onChange={(text) => {
            useDraft.setState({ source: text });
            upload.reset();
            planning.reset();
          }}
        />
        <form
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            planning.mutate(event.nativeEvent.submitter?.matches("[value=save]") ? "save" : "run");
          }}
        >
          <div role="status">
            {validation ? (
              <Verdict validation={validation} onReveal={(found) => editor.current?.reveal(found)} />
            ) : (
              <p className="muted">
                Choose an example, type, or open a workflow together with the files that it names. Chaos Mesh
                files and plain manifests run as they are; those of Frisbee and Litmus can be converted.
              </p>
            )}
          </div>
          {validation?.convertibleFrom && isCurrent && (
            <ConversionOffer
              tool={validation.convertibleFrom}
              source={source}
              onConverted={(text) => editor.current?.replace(text)}
            />
          )}
          <label className="field">
            Namespace
            <input
              value={namespace}
              placeholder={`The file’s, or ${session?.namespace}`}
              onChange={({ target }) => useDraft.setState({ namespace: target.value })}
            />
          </label>
          <ParameterFields
            parameters={parameters}
            values={values}
            errors={refusals}
            onChange={(name, value) => setValues(new Map(values).set(name, value))}
          />
          {failure && <Notice tone="failed" role="alert" title={failure.message} />}
          <button type="submit" className="button primary" disabled={!isReady}>
            {label("run", "Review the plan")}
          </button>
          <button type="submit" value="save" className="button" disabled={!isReady}>
            {label("save", hasCron ? "Save and schedule" : "Save")}
          </button>
        </form>
      </div>
      {planning.data && <PlanDialog {...planning.data} onClose={planning.reset} />}
    </div>
  );
}
