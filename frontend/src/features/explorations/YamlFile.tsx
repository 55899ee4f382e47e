import { useMutation } from "@tanstack/react-query";
import { Check, ChevronRight, Copy, Download } from "lucide-react";
import { useState } from "react";
import { saveAs } from "@/shared/saveAs";
import { Code } from "@/shared/ui/Code";

export function YamlFile({ title, name, text }: { title: string; name: string; text: string }) {
  const [isOpen, setOpen] = useState(false);
  const copying = useMutation({
    mutationFn: async () => navigator.clipboard.writeText(text),
    onError: () => setOpen(true),
  });
  return (
    <div className="yaml-file">
      <div>
        <button
          type="button"
          className="button small quiet"
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          <ChevronRight className="disclosure" aria-hidden />
          {title}
        </button>
        <code className="clip muted">{name}</code>
        <button type="button" className="button small quiet" onClick={() => copying.mutate()}>
          {copying.isSuccess ? <Check aria-hidden /> : <Copy aria-hidden />}
          <span className="wide-label">{copying.isSuccess ? "Copied" : "Copy"}</span>
          <span className="visually-hidden"> {name}</span>
        </button>
        <button type="button" className="button small quiet" onClick={() => saveAs(name, text)}>
          <Download aria-hidden />
          <span className="wide-label">Download</span>
          <span className="visually-hidden"> {name}</span>
        </button>
      </div>
      {copying.isError && (
        <p role="alert">The browser does not allow copying here. Select the text instead.</p>
      )}
      {isOpen && <Code label={name}>{text}</Code>}
    </div>
  );
}
