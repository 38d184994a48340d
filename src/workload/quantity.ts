/** Kubernetes' quantities as whole numbers: millicores for CPU, and bytes for the rest. */
export const COMPUTE_RESOURCES = ["cpu", "memory", "ephemeral-storage"] as const;
export type ComputeResource = (typeof COMPUTE_RESOURCES)[number];

const QUANTITY = /^\+?(\d+\.?\d*|\.\d+)(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d+))?$/;
const EXPONENTS: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const MEBIBYTE = 1024 * 1024;

/** The quantity times ten to the `scale`, rounded up. Undefined if it is none. */
export function parseQuantity(quantity: unknown, scale: number): number | undefined {
  if (typeof quantity !== "string" && typeof quantity !== "number") return undefined;
  const [, digits, binary, decimal = "", exponent = 0] = QUANTITY.exec(String(quantity).trim()) ?? [];
  if (digits === undefined) return undefined;
  // Scaled as text, because 1.1 * 1000 is more than 1100.
  const scaled = Number(`${digits}e${scale + (EXPONENTS[decimal] ?? Number(exponent))}`);
  return Math.ceil(scaled * (binary ? 1024 ** ("KMGTPE".indexOf(binary) + 1) : 1));
}

export function amountOf(resource: ComputeResource, quantity: unknown): number | undefined {
  return parseQuantity(quantity, resource === "cpu" ? 3 : 0);
}

export function quantityOf(resource: ComputeResource, amount: number): string {
  if (resource === "cpu") return `${amount}m`;
  return amount % MEBIBYTE === 0 ? `${amount / MEBIBYTE}Mi` : `${amount}`;
}
