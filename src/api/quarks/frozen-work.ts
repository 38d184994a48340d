/** What a run does. It is frozen in the status, so this is a stored format. */
import type { JobSpec, PodSpec } from "../../kube/objects.js";

export type JobSpecWithPod = JobSpec & { template: { spec: PodSpec } };

/** One file, and the Secrets it becomes. */
export interface OutputFile {
  readonly container: string;
  /** Under `/mnt/quarks/`. */
  readonly file: string;
  readonly name: string;
  readonly versioned: boolean;
  readonly fanOut: boolean;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
}

export interface OwnWork {
  readonly kind: "own";
  readonly job: JobSpecWithPod;
  readonly files: readonly OutputFile[];
  readonly writeOnFailure: boolean;
}

/** A Job that quarks-job made. It stores its own output. */
interface AdoptedWork {
  readonly kind: "adopted";
  readonly containers: readonly string[];
}

export type QuarksWork = OwnWork | AdoptedWork;
