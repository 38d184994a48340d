import { z } from "zod";
import type { Notification } from "../model/outbox.js";
import { open } from "./crd.js";

/** A kind that announces anything needs this field in its status. */
export const outbox = z.array(open<Notification>()).optional().describe("Notifications that are not delivered yet.");
