import { HOUR, MINUTE } from "../../model/time.js";
import { fixedZone, type Zone, zoneNamed } from "../zone.js";

const OFFSET = /^(?:UTC|GMT)([+-])(?:([01]?\d|2[0-3])(?::([0-5]\d))?|([01]\d|2[0-3])([0-5]\d))$/;

export function zoneOf(name: string): Zone | undefined {
  if (name === "GMT" || name === "Local") return fixedZone(0);
  const [, sign, loneHours, loneMinutes, hours = loneHours, minutes = loneMinutes ?? 0] = OFFSET.exec(name) ?? [];
  return sign ? fixedZone(Number(`${sign}1`) * (Number(hours) * HOUR + Number(minutes) * MINUTE)) : zoneNamed(name);
}
