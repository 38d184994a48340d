import { createHash } from "node:crypto";
import { uniformFloat32 } from "pure-rand/distribution/uniformFloat32";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";

/** A seeded stream of choices. */
export class Random {
  private generator: ReturnType<typeof xoroshiro128plus>;

  constructor(seed: number) {
    this.generator = xoroshiro128plus(seed);
    // Neighbouring seeds begin with similar numbers.
    this.generator.jump();
  }

  /** A stream of its own, so that one kind of choice does not shift another. */
  fork(): Random {
    return new Random(this.generator.next());
  }

  /** Goes on as a fork of `other`. */
  follow(other: Random): void {
    this.generator = other.fork().generator;
  }

  fraction(): number {
    return uniformFloat32(this.generator);
  }

  chance(probability: number): boolean {
    return probability > 0 && this.fraction() < probability;
  }

  /** A whole number. Both bounds are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  /** Like `between`, with each order of magnitude equally likely. */
  spread(least: number, most: number): number {
    return Math.round(least * (most / least) ** this.fraction());
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)];
  }
}

/** The emphasis of a feature that the command line asks for. */
const STRESSED = 24;

/** What one seed stresses. Leaving features out finds faults that an even mix of all of them would hide. */
export class Swarm {
  private readonly emphases = new Map<string, number>();

  constructor(
    private readonly seed: number,
    private readonly stressed: readonly string[],
  ) {}

  /** A factor for how often the feature is used. 0 switches it off. */
  emphasis(name: string, group = ""): number {
    if (this.stressed.includes(name)) return STRESSED;
    if (group === "combined" && this.stressed.includes("features")) return 1;
    const feature = `${group} ${name}`;
    const emphasis = this.emphases.get(feature) ?? [0, 1, 1, 4][hashOf(`${this.seed} ${feature}`) % 4];
    this.emphases.set(feature, emphasis);
    return emphasis;
  }

  /** Picks one of the actions, by weight and emphasis. The first is never switched off. */
  choose(group: string, actions: Actions, random: Random): Action {
    const names = Object.keys(actions);
    const weights = names.map((name, place) => actions[name][0] * (this.emphasis(name, group) || +!place));
    let left = random.fraction() * weights.reduce((sum, weight) => sum + weight);
    const chosen = names.find((_, place) => {
      left -= weights[place];
      return left < 0;
    });
    return actions[chosen ?? names[0]];
  }
}

/** So that an emphasis does not depend on which were asked for before it. */
function hashOf(text: string): number {
  return createHash("sha256").update(text).digest()[0];
}

/** One with a `burst` is sometimes repeated in quick succession, up to that many times. */
type Action = readonly [weight: number, act: () => unknown, burst?: number];
export type Actions = Readonly<Record<string, Action>>;
