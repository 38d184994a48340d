/** A button is there only if it can work. The server says which can. */
import type { JSX } from "preact";
import { sentence } from "../../client/words.js";
import { SECOND } from "../../model/time.js";
import type { Offers } from "../../server/protocol.js";
import { clock, live, useAnswer } from "../live.js";

const REST_MS = 200;
/** Roles change with no sign of it on the page. */
const RECHECK_MS = 30 * SECOND;

/** `version` changes with whatever the answer depends on. A page that is not live offers nothing. */
export function useOffers(path: string, version: string): Offers {
  const { staleSince } = live.use();
  const now = clock.use();
  const round = staleSince ?? `${version} ${Math.floor(now / RECHECK_MS)}`;
  const { value } = useAnswer<Offers>(`${path}/offers`, round, REST_MS);
  return (!staleSince && value) || {};
}

/** Says why a button that one would look for is missing. */
export function Refusals({ of }: { of: Offers }): JSX.Element | null {
  const lines = Object.entries(of).flatMap(([action, offer]) =>
    offer.possible ? [] : sentence(`Cannot ${action} it: ${offer.why}`),
  );
  if (lines.length === 0) return null;
  return (
    <div class="refusals soft">
      {lines.map((line) => (
        <p key={line}>{line}</p>
      ))}
    </div>
  );
}
