import { ReceiptTab } from "./receipt/ReceiptTab";
import { Timeline } from "./timeline/Timeline";

export const TABS = [
  { name: "timeline", title: "Timeline", Content: Timeline },
  { name: "receipt", title: "Receipt", Content: ReceiptTab },
] as const;
