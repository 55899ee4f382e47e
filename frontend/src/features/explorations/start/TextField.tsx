import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { useId, useRef } from "react";
import { Notice } from "@/shared/ui/Notice";

interface Props {
  label: string;
  hint: string;
  rows: number;
  placeholder?: string;
  value: string;
  onChange: (value: string) => void;
  /** With this, files can be opened into it. */
  opens?: { label: string; multiple?: boolean; read: (files: File[]) => Promise<string> };
}

export function TextField({ label, hint, onChange, opens, ...attributes }: Props) {
  const id = useId();
  const picker = useRef<HTMLInputElement>(null);
  const upload = useMutation({ mutationFn: opens?.read, onSuccess: (text) => onChange(text) });
  return (
    <div className="field text-field">
      <div>
        <label htmlFor={id}>{label}</label>
        {opens && (
          <>
            <button type="button" className="button small" onClick={() => picker.current?.click()}>
              <Upload aria-hidden />
              {opens.label}
            </button>
            <input
              ref={picker}
              type="file"
              multiple={opens.multiple}
              hidden
              onChange={({ target }) => {
                if (target.files?.length) upload.mutate([...target.files]);
                target.value = "";
              }}
            />
          </>
        )}
      </div>
      <textarea
        id={id}
        className="mono"
        aria-describedby={`${id}-hint`}
        required
        spellCheck={false}
        autoCapitalize="none"
        wrap="off"
        onChange={({ target }) => {
          upload.reset();
          onChange(target.value);
        }}
        {...attributes}
      />
      <small id={`${id}-hint`}>{hint}</small>
      {upload.error && <Notice tone="failed" role="alert" title={upload.error.message} />}
    </div>
  );
}
