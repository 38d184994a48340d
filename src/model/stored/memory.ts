/** A definition's memory as it is stored, where a logical time is a `ticket`. */
import type { Memory } from "../definition.js";
import type { LogicalTime } from "../time.js";

type Timed = "served" | "lastRun" | "lastTriggered";
type WithTicket<T> = Omit<T, "logicalTime"> & { readonly ticket: LogicalTime };

export type StoredMemory = Omit<Memory, Timed | "successLogicalTime"> & {
  readonly [Field in Timed]?: WithTicket<NonNullable<Memory[Field]>>;
} & { readonly successTicket?: LogicalTime };

export function decodeMemory({ served, lastRun, lastTriggered, successTicket, ...rest }: StoredMemory = {}): Memory {
  return {
    ...rest,
    served: served && fromTicket(served),
    lastRun: lastRun && fromTicket(lastRun),
    lastTriggered: lastTriggered && fromTicket(lastTriggered),
    successLogicalTime: successTicket,
  };
}

export function encodeMemory({ served, lastRun, lastTriggered, successLogicalTime, ...rest }: Memory): StoredMemory {
  return {
    ...rest,
    served: served && toTicket(served),
    lastRun: lastRun && toTicket(lastRun),
    lastTriggered: lastTriggered && toTicket(lastTriggered),
    successTicket: successLogicalTime,
  };
}

export function fromTicket<T extends { ticket: LogicalTime }>({ ticket, ...rest }: T) {
  return { ...rest, logicalTime: ticket };
}

function toTicket<T extends { logicalTime: LogicalTime }>({ logicalTime, ...rest }: T): WithTicket<T> {
  return { ...rest, ticket: logicalTime };
}
