import type { Schemas } from "@/shared/api/types";

type Update = Schemas["LogUpdateView"];

export interface Line {
  /** From 1 in each container; 0 is the heading above its lines. */
  number: number;
  text: string;
}

export interface ContainerLog {
  key: string;
  heading: string;
  lines: readonly Line[];
  /** A last line without its end. */
  unfinished: string;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes begin with one
const TERMINAL_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;
const LONGEST_LINE = 5000;
const LINES_KEPT = 200_000;

const escaped = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const plain = (text: string) => text.replace(TERMINAL_CODES, "");
const numberAfter = (lines: readonly Line[]) => (lines.at(-1)?.number ?? 0) + 1;

function grown(lines: readonly Line[], text: string): readonly Line[] {
  if (!text) return lines;
  const [texts, first] = [plain(text).split(/\r?\n/), numberAfter(lines)];
  if (texts.at(-1) === "") texts.pop();
  return lines.concat(texts.map((line, index) => ({ number: first + index, text: line }))).slice(-LINES_KEPT);
}

/** The logs of the containers that the reply names. Without news it is the very same list. */
export function updated(known: readonly ContainerLog[], updates: readonly Update[]): readonly ContainerLog[] {
  const logs = updates.map(({ node, namespace, pod, container, continues, text, unfinished }) => {
    const key = [node, namespace, pod, container].join("/");
    const before = continues ? known.find((log) => log.key === key) : undefined;
    if (before && !text && unfinished === before.unfinished) return before;
    return { key, heading: `${pod} · ${container}`, lines: grown(before?.lines ?? [], text), unfinished };
  });
  return logs.length === known.length && logs.every((log, index) => log === known[index]) ? known : logs;
}

export function linesOf(logs: readonly ContainerLog[]): Line[] {
  // A container can be on two pages for a moment, when one before it starts.
  const distinct = new Map(logs.map((log) => [log.key, log]));
  const parts = [...distinct.values()].flatMap(({ heading, lines, unfinished }) => {
    if (!lines.length && !unfinished) return [];
    const last = unfinished ? [{ number: numberAfter(lines), text: plain(unfinished) }] : [];
    return [[{ number: 0, text: heading }], lines, last];
  });
  return ([] as Line[]).concat(...parts);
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
