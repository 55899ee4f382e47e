const whole = new Intl.NumberFormat("en");
const measured = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

export const formatCount = (count: number) => whole.format(count);

export const counted = (count: number, noun: string) =>
  `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const formatMeasure = (value: number, unit?: string | null) =>
  `${(Math.abs(value) >= 1000 ? whole : measured).format(Math.abs(value) >= 1000 ? Math.round(value) : value)}${unit ? ` ${unit}` : ""}`;

export const formatValue = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));

export const formatParameters = (parameters: Record<string, unknown>) =>
  Object.entries(parameters)
    .map(([name, value]) => `${name}=${formatValue(value)}`)
    .join(" ");

export const shortId = (id: string) => id.slice(0, 8);
