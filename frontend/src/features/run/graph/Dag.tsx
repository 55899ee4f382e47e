import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import type { Step } from "@/shared/api/types";
import { layersOf, type Slot } from "./layers";

const ARROW = "m-4 -6l4 6l4 -6";
// An edge leaves and arrives upright, for this many pixels.
const STRAIGHT = 7;

/** A task may hold steps of its own, so the browser lays the layers out and the edges follow. */
function edgesIn(dag: HTMLElement, layers: Slot[][]): string[] {
  const origin = dag.getBoundingClientRect();
  const elements = [...dag.querySelectorAll<HTMLElement>(":scope > ol > li")];
  const places = new Map(
    layers.flat().map(({ key }, index) => {
      const element = elements[index] as HTMLElement;
      const slot = element.getBoundingClientRect();
      const content = element.firstElementChild?.getBoundingClientRect();
      const [top, end, bottom] = [slot.top, content?.bottom ?? slot.top, slot.bottom].map(
        (y) => y - origin.top,
      );
      return [key, { x: slot.left + slot.width / 2 - origin.left, top: top ?? 0, end, bottom: bottom ?? 0 }];
    }),
  );
  return layers.flat().flatMap(({ key, step, from }) =>
    from.flatMap((above) => {
      const [start, goal] = [places.get(above), places.get(key)];
      if (!start || !goal) return [];
      const bend = (start.bottom + goal.top) / 2;
      const curve = `C${start.x} ${bend} ${goal.x} ${bend} ${goal.x} ${goal.top - STRAIGHT}`;
      return `M${start.x} ${start.end}V${start.bottom + STRAIGHT}${curve}V${goal.top}${step ? ARROW : ""}`;
    }),
  );
}

export function Dag({ tasks, children }: { tasks: readonly Step[]; children: (task: Step) => ReactNode }) {
  const dag = useRef<HTMLDivElement>(null);
  const [edges, setEdges] = useState("");
  // What a task depends on never changes.
  const [layers] = useState(() => layersOf(tasks));
  const byId = new Map(tasks.map((task) => [task.id, task]));
  useLayoutEffect(() => {
    const element = dag.current as HTMLElement;
    const observer = new ResizeObserver(() => setEdges(edgesIn(element, layers).join("")));
    for (const part of [element, ...element.querySelectorAll(":scope > ol > li > *")]) observer.observe(part);
    return () => observer.disconnect();
  }, [layers]);
  return (
    <div className="graph-dag" ref={dag}>
      <svg aria-hidden="true">
        <path d={edges} />
      </svg>
      {layers.map((layer) => (
        <ol key={layer[0]?.key}>
          {layer.map(({ key, step }) =>
            step ? (
              <li key={key}>
                <div>{children(byId.get(step.id) ?? step)}</div>
              </li>
            ) : (
              <li key={key} className="graph-lane" aria-hidden />
            ),
          )}
        </ol>
      ))}
    </div>
  );
}
