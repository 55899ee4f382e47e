import { Check } from "lucide-react";
import type { FileError, Schemas } from "@/shared/api/types";
import { counted } from "@/shared/text";
import { Notice } from "@/shared/ui/Notice";

interface Props {
  validation: Schemas["Validation"];
  onReveal: (error: FileError) => void;
}

export function Verdict({ validation: { valid, errors }, onReveal }: Props) {
  if (valid) return <Notice tone="succeeded" icon={Check} title="The file is valid" />;
  return (
    <Notice tone="failed" title={counted(errors.length, "problem")}>
      {errors.map((error) => (
        <button
          key={JSON.stringify(error)}
          type="button"
          className="file-error"
          onClick={() => onReveal(error)}
        >
          <code>
            {error.line}:{error.column}
          </code>{" "}
          {error.message}
        </button>
      ))}
    </Notice>
  );
}
