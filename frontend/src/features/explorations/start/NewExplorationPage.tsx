import { useMutation } from "@tanstack/react-query";
import { readText, sourceFrom } from "@/features/start/upload";
import { useRights, useSession } from "@/shared/access/session";
import { api, bodyOf } from "@/shared/api/client";
import { createDraft } from "@/shared/drafts";
import { useTitle } from "@/shared/navigation/useTitle";
import { Field } from "@/shared/ui/Field";
import { Notice } from "@/shared/ui/Notice";
import type { Plan } from "../exploration";
import { PlanDialog } from "./PlanDialog";
import { BLANK, type Form, requestOf } from "./request";
import { TextField } from "./TextField";
import "./NewExplorationPage.css";

const useForm = createDraft("exploration", BLANK);

async function readScript([file]: File[]) {
  const { name, text } = await readText(file as File);
  useForm.setState({ scriptName: name.endsWith(".ts") ? "script.ts" : BLANK.scriptName });
  return text;
}

function Choice<Name extends "target" | "load">({
  name,
  options,
}: {
  name: Name;
  options: Record<Form[Name], string>;
}) {
  const chosen = useForm()[name];
  return (
    <div className="choice">
      {Object.entries<string>(options).map(([value, label]) => (
        <label key={value} className="inline">
          <input
            type="radio"
            name={name}
            checked={value === chosen}
            onChange={() => useForm.setState({ [name]: value })}
          />
          {label}
        </label>
      ))}
    </div>
  );
}

export default function NewExplorationPage() {
  const form = useForm();
  const usual = useSession().data?.namespace ?? "";
  const { operated, mayOperate } = useRights();
  const home = mayOperate(usual) ? usual : (operated[0] ?? "");
  const isLive = form.target === "live";
  const planning = useMutation({
    async mutationFn() {
      if (!isLive && !form.manifests.trim()) throw new Error("Paste the manifests, or open their files.");
      const body = requestOf({ ...form, namespace: form.namespace.trim() || (isLive ? "" : home) });
      return { body, plan: (await bodyOf(api.POST("/api/v1/explorations/plan", { body }))) as Plan };
    },
  });
  useTitle("New exploration");

  const typed = (name: Exclude<keyof Form, "fix">) => ({
    value: form[name],
    onChange: (value: string) => useForm.setState({ [name]: value }),
  });
  const number = { type: "number", step: "any", min: 0 };
  const dnsLabel = {
    pattern: "\\s*[a-z0-9]([\\-a-z0-9]{0,61}[a-z0-9])?\\s*",
    title: "Lower-case letters, digits and hyphens",
    autoCapitalize: "none",
  };
  return (
    <>
      <form
        className="page new-exploration"
        onSubmit={(event) => {
          event.preventDefault();
          planning.mutate();
        }}
      >
        <div className="toolbar">
          <h1>New exploration</h1>
        </div>
        <fieldset className="stack">
          <legend>Application</legend>
          <Choice
            name="target"
            options={{ copy: "A copy, from manifests", live: "What is running in a namespace" }}
          />
          {!isLive && (
            <TextField
              label="Manifests"
              hint="Its Deployments, Services and the rest, as YAML. A chart or a kustomization needs the command line, or its rendered output."
              rows={10}
              opens={{ label: "Open files", multiple: true, read: sourceFrom }}
              {...typed("manifests")}
            />
          )}
          <div className="fields">
            <Field
              label="Namespace"
              hint={
                isLive ? "You see the plan first." : "The copy gets its rules, in a namespace of its own."
              }
              placeholder={isLive ? "" : home}
              required={isLive}
              {...dnsLabel}
              {...typed("namespace")}
            />
            {!isLive && <Field label="Name" placeholder="optional" {...dnsLabel} {...typed("name")} />}
          </div>
          {!isLive && (
            <label className="inline">
              <input
                type="checkbox"
                checked={form.fix}
                onChange={({ target }) => useForm.setState({ fix: target.checked })}
              />
              Try each fix on the copy
            </label>
          )}
        </fieldset>
        <fieldset className="stack">
          <legend>Load</legend>
          <Choice name="load" options={{ urls: "Request URLs", script: "Run a k6 script" }} />
          {form.load === "urls" ? (
            <TextField
              key="urls"
              label="URLs"
              hint="One a line. They are requested from inside the namespace, so a Service’s name is a host."
              rows={2}
              placeholder="http://shop/"
              {...typed("urls")}
            />
          ) : (
            <TextField
              key="script"
              label="Script"
              hint="One that imports other files needs the command line."
              rows={10}
              opens={{ label: "Open a script", read: readScript }}
              {...typed("script")}
            />
          )}
          <div className="fields">
            <Field label="Requests a second" placeholder="20" {...number} {...typed("rate")} />
          </div>
        </fieldset>
        <fieldset className="fields">
          <legend>Limits</legend>
          <Field
            label="Error rate, %"
            placeholder="From the baseline"
            {...number}
            max={100}
            {...typed("errorPercent")}
          />
          <Field label="p95 latency, ms" placeholder="From the baseline" {...number} {...typed("p95Ms")} />
          <Field label="Recovery, seconds" placeholder="30" {...number} {...typed("recoverSeconds")} />
          <Field
            label="Budget, minutes"
            placeholder="None"
            hint="No experiment starts later."
            {...number}
            {...typed("budgetMinutes")}
          />
          <Field
            label="Leave out"
            hint="Workloads, or actions such as drain."
            autoCapitalize="none"
            {...typed("skip")}
          />
        </fieldset>
        <div className="stack">
          {planning.error && (
            <Notice
              tone="failed"
              role="alert"
              title={<span className="prose">{planning.error.message}</span>}
            />
          )}
          <div>
            <button type="submit" className="button primary" disabled={planning.isPending}>
              {planning.isPending ? "Planning…" : "Review the plan"}
            </button>
          </div>
        </div>
      </form>
      {planning.data && <PlanDialog {...planning.data} onClose={planning.reset} />}
    </>
  );
}
