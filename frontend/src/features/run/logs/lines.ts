import type { Log } from "@/shared/api/types";

export interface Line {
  /** From 1 in each container; 0 is the heading above its lines. */
  number: number;
  text: string;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const TERMINAL_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;
const LONGEST_LINE = 5000;

const escaped = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

export function linesOf(logs: readonly Log[]): Line[] {
  return logs.flatMap(({ pod, container, text }) => {
    const lines = text.replace(TERMINAL_CODES, "").split(/\r?\n/);
    if (lines.at(-1) === "") lines.pop();
    if (!lines.length) return [];
    return [`${pod} · ${container}`, ...lines].map((line, number) => ({ number, text: line }));
  });
}

/** The lines that hold the text, under their headings. */
export function matching(lines: Line[], search: string): Line[] {
  if (!search) return lines;
  const wanted = new RegExp(escaped(search), "i");
  const kept = lines.filter(({ number, text }) => number === 0 || wanted.test(text));
  return kept.filter(({ number }, index) => number > 0 || kept[index + 1]?.number);
}

/** The parts at odd places are the matches. */
export function splitAtMatches(text: string, search: string): string[] {
  const shown = text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text;
  return search ? shown.split(new RegExp(`(${escaped(search)})`, "i")) : [shown];
}
