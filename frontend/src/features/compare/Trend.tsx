const [WIDTH, HEIGHT, MARGIN] = [80, 22, 3];

/** From zero, so that noise looks as small as it is. */
export function Trend({ values }: { values: (number | undefined)[] }) {
  const known = values.filter((value) => value !== undefined);
  const [low, high] = [Math.min(0, ...known), Math.max(0, ...known)];
  const points = values.flatMap((value, index) => {
    if (value === undefined) return [];
    const x = MARGIN + (index / Math.max(1, values.length - 1)) * (WIDTH - 2 * MARGIN);
    return { x, y: HEIGHT - MARGIN - ((value - low) / (high - low || 1)) * (HEIGHT - 2 * MARGIN) };
  });
  return (
    <svg className="trend" width={WIDTH} height={HEIGHT} aria-hidden="true">
      <polyline points={points.map(({ x, y }) => `${x},${y}`).join(" ")} />
      {points.map(({ x, y }) => (
        <circle key={x} cx={x} cy={y} r={2} />
      ))}
    </svg>
  );
}
