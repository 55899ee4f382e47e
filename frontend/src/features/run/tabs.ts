import { ArtifactsTab } from "./artifacts/Artifacts";
import { Graph } from "./graph/Graph";
import { HistoryTab } from "./history/HistoryTab";
import { JobsTab } from "./jobs/JobsTab";
import { RunLogs } from "./logs/Logs";
import { ReceiptTab } from "./receipt/ReceiptTab";
import { Timeline } from "./timeline/Timeline";

export const TABS = [
  { name: "timeline", title: "Timeline", Content: Timeline },
  { name: "graph", title: "Graph", Content: Graph },
  { name: "jobs", title: "Jobs", Content: JobsTab },
  { name: "logs", title: "Logs", Content: RunLogs },
  { name: "artifacts", title: "Artifacts", Content: ArtifactsTab },
  { name: "receipt", title: "Receipt", Content: ReceiptTab },
  { name: "history", title: "History", Content: HistoryTab },
] as const;
