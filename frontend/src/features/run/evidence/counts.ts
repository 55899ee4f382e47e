import { formatMeasure } from "@/shared/text";
import { formatDuration } from "@/shared/time/format";
import { formatSize } from "../artifacts/formats";

type Counts = Record<string, number>;

function inWords([key, count]: [string, number]): [name: string, amount: string] {
  const call = /^([\da-f.:]+)([<>])([\da-f.:]+)$/.exec(key);
  if (call) return [`${call[1]} ${call[2] === ">" ? "→" : "←"} ${call[3]}`, formatMeasure(count)];
  if (key === "cpuSeconds") return ["CPU time", formatDuration(count * 1000)];
  if (key === "memoryBytes") return ["Memory held", formatSize(count)];
  if (key === "bytesFilled") return ["Disk filled", formatSize(count)];
  const words = key.replace(/[A-Z]/g, (start) => ` ${start.toLowerCase()}`);
  return [words.charAt(0).toUpperCase() + words.slice(1), formatMeasure(count)];
}

/** `{packetsDropped: 1200}` is `[["Packets dropped", "1,200"]]`. */
export const describeCounts = (counts: Counts) => Object.entries(counts).map(inWords);
