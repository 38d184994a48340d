/** A button is there only if it can work. The server says which can. */
import type { JSX } from "preact";
import { sentence } from "../../client/words.js";
import { SECOND } from "../../model/time.js";
import type { Offers } from "../../server/protocol.js";
import { live } from "../live.js";
import { type Loaded, useData } from "../load.js";

/** `version` changes with whatever the answer depends on. Each answer costs several reviews of access. */
export function useOffers(path: string | undefined, version: unknown[]): { data: Loaded<Offers>; offers: Offers } {
  const data = useData<Offers>(path, { version: JSON.stringify(version), everyMs: 20 * SECOND });
  const { outage } = live.use();
  return { data, offers: data.state === "live" && !outage ? data.value : {} };
}

/** Says why a button that one would look for is missing. */
export function Refusals({ of, data }: { of: Offers; data: Loaded<Offers> }): JSX.Element | null {
  const lines = Object.entries(of).flatMap(([action, offer]) =>
    offer.possible ? [] : sentence(`Cannot ${action} it: ${offer.why}`),
  );
  if (data.state === "failed") lines.push(sentence(`Cannot tell yet what you may do: ${data.error.message}`));
  if (lines.length === 0) return null;
  return (
    <div class="refusals soft">
      {lines.map((line) => (
        <p key={line}>{line}</p>
      ))}
    </div>
  );
}
