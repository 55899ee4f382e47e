import { LogIn, ZoomIn, ZoomOut } from "lucide-react";
import { type CSSProperties, useEffect, useMemo, useRef, useState } from "react";
import { counted, formatMeasure } from "@/shared/text";
import { Status } from "@/shared/ui/Status";
import { type Graph, nameOfKey, type Standing, type Workload } from "../exploration";
import { STANDINGS, UNDER_TEST } from "../looks";
import { type Edge, edgesOf } from "./edges";
import { BADGE, BOX, layoutOf } from "./layout";
import "./ServiceMap.css";

const ZOOMS = [0.25, 0.4, 0.6, 0.8, 1];
// It shrinks to fit by itself only while its names stay legible.
const LEGIBLE = 0.75;

interface Props {
  graph: Graph;
  /** The keys of workloads and edges, like `selected`. */
  underTest?: string[];
  selected?: string;
  onSelect?: (key: string) => void;
}

function describe({ key, ports, callsPerSecond }: Edge) {
  const rate = callsPerSecond === null ? "guessed" : `${formatMeasure(callsPerSecond)} calls a second`;
  return `${nameOfKey(key)}, port ${ports.join(", ")}, ${rate}`;
}

function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(Infinity);
  useEffect(() => {
    const element = ref.current as HTMLElement;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}

export function ServiceMap({ graph, underTest = [], selected = "", onSelect }: Props) {
  const { edges, layout, workloads, apart } = useMemo(() => {
    const edges = edgesOf(graph);
    const linked = new Set(edges.flatMap(({ from, to }) => [from, to]));
    const sorted = [...graph.workloads].sort((one, other) => Number(other.entry) - Number(one.entry));
    const workloads = sorted.filter(({ name }) => linked.has(name));
    const layout = edges.length
      ? layoutOf(
          workloads.map(({ name }) => name),
          edges,
        )
      : undefined;
    return { edges, layout, workloads, apart: sorted.filter(({ name }) => !linked.has(name)) };
  }, [graph]);
  const [scroller, width] = useWidth();
  const [chosenZoom, setZoom] = useState<number>();
  const [pointed, point] = useState("");
  const zoom =
    chosenZoom ?? Math.min(1, Math.max(LEGIBLE, Math.floor((100 * width) / (layout?.size.x ?? 1)) / 100));
  const [smaller, larger] = [ZOOMS.filter((each) => each < zoom).at(-1), ZOOMS.find((each) => each > zoom)];

  const isMeasured = width !== Infinity;
  // A large map opens where the load enters. Later news does not move it.
  useEffect(() => {
    if (!isMeasured) return;
    const element = scroller.current as HTMLElement;
    const [view, first] = [element, element.querySelector(".map-box") ?? element].map((each) =>
      each.getBoundingClientRect(),
    ) as [DOMRect, DOMRect];
    element.scrollBy(
      first.x + first.width / 2 - view.x - view.width / 2,
      first.y + first.height / 2 - view.y - view.height / 2,
    );
  }, [scroller, isMeasured]);

  const lookOf = (key: string, result: Standing) =>
    underTest.includes(key) ? UNDER_TEST : STANDINGS[result];
  const stressed = pointed || selected;
  const isFaint = ({ key, from, to }: Edge) => stressed !== "" && ![key, from, to].includes(stressed);
  const control = (key: string, result: Standing) => ({
    "data-tone": lookOf(key, result).tone,
    "aria-pressed": onSelect && key === selected,
    onClick: () => onSelect?.(key),
    onPointerEnter: () => point(key),
    onPointerLeave: () => point(""),
  });

  function box({ name, kind, replicas, entry, result }: Workload, place?: CSSProperties) {
    const look = lookOf(name, result);

    return (
      <button
        key={name}
        type="button"
        className="map-box"
        title={`${kind} ${name}, ${counted(replicas, "pod")}`}
        style={{ ...BOX, ...place }}
        {...control(name, result)}
      >
        <span>
          <code className="clip">{name}</code>
          {entry && <LogIn role="img" aria-label="takes the load" />}
        </span>
        <span>
          <Status look={look}>{look.word}</Status>
          <span className="muted digits">×{replicas}</span>
        </span>
      </button>
    );
  }

  function showTarget() {
    scroller.current
      ?.querySelector("button[data-tone=running]")
      ?.scrollIntoView({ block: "nearest", inline: "center" });
  }

  const present = new Set([...graph.workloads, ...edges].map(({ result }) => result));
  const legend = Object.entries(STANDINGS).filter(([name]) => present.has(name as Standing));
  return (
    <section className="service-map" aria-label="Map of the services">
      <div className="map-tools">
        <span className="muted clip">
          {counted(graph.workloads.length, "workload")}, {counted(edges.length, "edge")}
        </span>
        {underTest.length > 0 && (
          <button
            type="button"
            className="button small quiet"
            title="Show it on the map"
            onClick={showTarget}
          >
            <Status look={UNDER_TEST}>{underTest.map(nameOfKey).join(", ")}</Status>
          </button>
        )}
        <button
          type="button"
          className="button small quiet push"
          title="Zoom out"
          data-repeats
          disabled={!smaller}
          onClick={() => setZoom(smaller)}
        >
          <ZoomOut aria-hidden />
        </button>
        <button
          type="button"
          className="button small quiet"
          title="Zoom in"
          data-repeats
          disabled={!larger}
          onClick={() => setZoom(larger)}
        >
          <ZoomIn aria-hidden />
        </button>
      </div>
      <div className="map-scroller" ref={scroller}>
        {layout && (
          <div className="map-canvas" style={{ width: layout.size.x, height: layout.size.y, zoom }}>
            <svg aria-hidden="true">
              {layout.routes.map(({ link, path, arrow }) => (
                <g key={link.key} data-tone={lookOf(link.key, link.result).tone} data-faint={isFaint(link)}>
                  <path d={path} data-guessed={link.callsPerSecond === null} />
                  <path d={arrow} className="map-arrow" />
                </g>
              ))}
            </svg>
            {layout.boxes.map(({ corner }, index) =>
              box(workloads[index] as Workload, { left: corner.x, top: corner.y }),
            )}
            {layout.routes.map(({ link, badge }) => {
              const look = lookOf(link.key, link.result);
              const place = { left: badge.x, top: badge.y, width: BADGE, height: BADGE };
              return (
                <button
                  key={link.key}
                  type="button"
                  className="map-badge"
                  title={`${describe(link)}: ${look.word}`}
                  style={place}
                  data-faint={isFaint(link)}
                  {...control(link.key, link.result)}
                >
                  <look.icon aria-hidden />
                </button>
              );
            })}
          </div>
        )}
        {apart.length > 0 && (
          <div className="map-apart" style={{ zoom }}>
            {layout && <p className="muted">No call to or from these is known</p>}
            {apart.map((each) => box(each))}
          </div>
        )}
      </div>
      <p className="map-legend muted">
        {legend.map(([name, look]) => (
          <Status key={name} look={look}>
            {look.word}
          </Status>
        ))}
        {graph.workloads.some(({ entry }) => entry) && (
          <span className="inline">
            <LogIn aria-hidden />
            Takes the load
          </span>
        )}
        {edges.some(({ callsPerSecond }) => callsPerSecond === null) && (
          <span>Dashed edges are guessed from the manifests.</span>
        )}
      </p>
    </section>
  );
}
