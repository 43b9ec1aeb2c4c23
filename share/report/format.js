// Numbers for people. An unknown is a dash, never 0.

const UNKNOWN = "–";
const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  return size >= 99.95 ? GROUPED.format(value) : value.toFixed(size >= 9.995 ? 1 : 2);
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return UNKNOWN;
  const size = Math.abs(seconds);
  if (size === 0) return "0 s";
  if (size < 999.5e-9) return `${Math.round(seconds * 1e9)} ns`;
  if (size < 999.5e-6) return `${threeDigits(seconds * 1e6)} µs`;
  if (size < 999.5e-3) return `${threeDigits(seconds * 1e3)} ms`;
  return `${threeDigits(seconds)} s`;
}

/** @param {number | null} bytes */
export function byteSize(bytes) {
  if (bytes === null) return UNKNOWN;
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  while (Math.abs(bytes) >= 1000 ** (unit + 1) && unit + 1 < units.length) unit++;
  return unit ? `${threeDigits(bytes / 1000 ** unit)} ${units[unit]}` : `${Math.round(bytes)} B`;
}

/** @param {number | null} value */
export function whole(value) {
  return value === null ? UNKNOWN : GROUPED.format(value);
}

/** @param {number | null} value */
export function amount(value) {
  if (value === null) return UNKNOWN;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-3)) return value.toExponential(2);
  return size >= 100 ? whole(value) : String(Number(value.toPrecision(3)));
}

/** @param {number | null} share 1 is all. */
export function percent(share) {
  return share === null || !Number.isFinite(share) ? UNKNOWN : `${(share * 100).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} one
 */
export function counted(count, one, many = `${one}s`) {
  return `${whole(count)} ${count === 1 ? one : many}`;
}
