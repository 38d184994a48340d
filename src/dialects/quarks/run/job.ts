import type { OutputFile, OwnWork } from "../../../api/quarks/frozen-work.js";
import { NAME_LABEL, type QuarksJob } from "../../../api/quarks/resources.js";
import { type Container, jobs, type PodSpec } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { FINALIZER } from "../../../model/marks.js";
import { labelValue } from "../../../model/names.js";
import { type Creation, create } from "../../../model/write.js";
import { type CollectorSettings, withCollector } from "../../../workload/collector.js";
import { policyOf } from "../../../workload/namespace-policy.js";
import { collectorSettings } from "../../../workload/pod-settings.js";
import type { QuarksSettings } from "../selection.js";
import { asLabel } from "./names.js";

export const OUTPUT_FOLDER = "/mnt/quarks/";

/** Where the collector finds a file. */
export function collectedPath({ container, file }: OutputFile): string {
  return `${container}/${file}`;
}

export function jobOf(
  object: QuarksJob,
  name: string,
  { job, files }: OwnWork,
  settings: QuarksSettings,
  cluster: ClusterReader,
): Creation {
  const collector = collectorSettings(settings, policyOf(object.metadata.namespace, settings, cluster), cluster);
  const labels = { [NAME_LABEL]: labelValue(object.metadata.name) };
  const { metadata, spec } = job.template;
  const collects = files.length > 0;
  return create(jobs, {
    apiVersion: jobs.apiVersion,
    kind: jobs.kind,
    metadata: { name, namespace: object.metadata.namespace, labels },
    spec: {
      ...job,
      // It would delete the pod, and the output in its log, before that is read. Upkeep puts it back.
      ...(collects && { ttlSecondsAfterFinished: undefined }),
      template: {
        metadata: {
          ...metadata,
          labels: { ...metadata?.labels, ...labels },
          // A Job that gives up deletes its running pod, and the pod's status holds the sealed output.
          ...(collects && { finalizers: [...(metadata?.finalizers ?? []), FINALIZER] }),
        },
        spec: withOutputFolders(spec, files, collector),
      },
    },
  });
}

/** Every container has a folder of its own. Only those with files to store are in memory and seen by the collector. */
function withOutputFolders(pod: PodSpec, files: readonly OutputFile[], collector: CollectorSettings): PodSpec {
  const isMapped = ({ name }: Container): boolean => files.some(({ container }) => container === name);
  const volumeName = ({ name }: Container): string => asLabel(`output-${name}`);
  const withScratch = (container: Container): Container => ({
    ...container,
    volumeMounts: [...(container.volumeMounts ?? []), { name: volumeName(container), mountPath: OUTPUT_FOLDER }],
  });
  const scratch = pod.containers.filter((it) => !isMapped(it)).map((it) => ({ name: volumeName(it), emptyDir: {} }));
  const volumes = pod.containers.filter(isMapped).map((container) => ({
    name: volumeName(container),
    containers: [container.name],
    mountPath: OUTPUT_FOLDER,
    collectedAs: container.name,
  }));
  const containers = pod.containers.map((container) => (isMapped(container) ? container : withScratch(container)));
  return withCollector({ ...pod, containers, volumes: [...(pod.volumes ?? []), ...scratch] }, collector, {
    volumes,
    paths: files.map(collectedPath),
  });
}
