/** The fields of the Kubernetes types that manifests embed, read from the client library's declarations. */
import { readFileSync } from "node:fs";

const MODELS = new URL("../node_modules/@kubernetes/client-node/dist/gen/models/", import.meta.url);
const SCALARS: Record<string, string> = {
  string: "string",
  Date: "string",
  number: "integer",
  boolean: "boolean",
  IntOrString: "scalar",
  any: "any",
  object: "any",
};
/** Quantities are declared as text, and may be written as numbers. */
const QUANTITIES = ["limits", "requests", "overhead", "sizeLimit", "divisor"];
/** Declared as required, but the API server fills it in. */
const DEFAULTED = ["V1PodFailurePolicyOnPodConditionsPattern.status"];
const FIELD = /^ {4}'_?(\w+)'(\??): (Array<|\{\s*\[key: string\]: )?(\w+)/gm;

/** What the API has gained since the library's release, in the table's own form, by Kubernetes version.
 * The last is `KUBERNETES_VERSION` in src/check/shapes.ts. */
const NEWER_FIELDS: Record<string, Record<string, string>> = {
  "1.35": {
    PodSpec: "workloadRef:WorkloadReference",
    PodCertificateProjection: "userAnnotations:string{}",
    WorkloadReference: "name:string! podGroup:string! podGroupReplicaKey:string",
  },
  "1.36": { PodSpec: "schedulingGroup:PodSchedulingGroup", PodSchedulingGroup: "podGroupName:string" },
  "1.37": {
    JobSpec: "scheduling:JobSchedulingConfiguration",
    JobSchedulingConfiguration:
      "disruptionMode:GroupDisruptionMode resourceClaims:PodResourceClaim[] schedulingConstraints:GroupConstraints schedulingPolicy:GroupPolicy",
    GroupDisruptionMode: "all:any{} single:any{}",
    GroupConstraints: "topology:TopologyConstraint[]",
    TopologyConstraint: "key:string!",
    GroupPolicy: "basic:any{} gang:GangPolicy",
    GangPolicy: "minCount:integer",
    PodSpec: "evictionResponders:EvictionResponder[]",
    EvictionResponder: "name:string! priority:integer!",
    GRPCAction: "mode:string",
    HTTPGetAction: "protocol:string",
    VolumeMount: "bindMountOptions:string[]",
    EmptyDirVolumeSource: "mode:integer",
    ConfigMapVolumeSource: "defaultUser:integer",
    DownwardAPIVolumeSource: "defaultUser:integer",
    ProjectedVolumeSource: "defaultUser:integer",
    SecretVolumeSource: "defaultUser:integer",
    KeyToPath: "user:integer",
    DownwardAPIVolumeFile: "user:integer",
    ClusterTrustBundleProjection: "user:integer",
    PodCertificateProjection: "user:integer",
    ServiceAccountTokenProjection: "user:integer",
  },
  "1.38": {
    PodFailurePolicyRule: "name:string",
    PodSpec: "podNetwork:string",
    Container: "hostCgroupNamespace:boolean",
    EphemeralContainer: "hostCgroupNamespace:boolean",
    SecurityContext: "cgroupOptions:CgroupOptions",
    CgroupOptions: "mountMode:string",
    SeccompProfile: "oci:SecurityProfileOCI",
    SecurityProfileOCI: "baseProfile:SecurityProfileOCIBase ref:string!",
    SecurityProfileOCIBase: "localhostProfile:string type:string!",
  },
};

/** For each type, `name:Type` for each field, with `[]` for a list, `{}` for a map and `!` if it is required. */
export function kubernetesFields(): Record<string, string> {
  const types = new Set(["V1CronJobSpec"]);
  const table: Record<string, string> = {};
  for (const type of types) {
    const fields = [...readFileSync(new URL(`${type}.d.ts`, MODELS), "utf8").matchAll(FIELD)];
    const described = fields.map(([, name = "", optional, wrapper, declared = ""]) => {
      const scalar = QUANTITIES.includes(name) ? "scalar" : SCALARS[declared];
      if (!scalar) types.add(declared);
      return `${name}:${scalar ?? shortName(declared)}${wrapper ? (wrapper === "Array<" ? "[]" : "{}") : ""}${optional || DEFAULTED.includes(`${type}.${name}`) ? "" : "!"}`;
    });
    table[shortName(type)] = described.join(" ");
  }
  for (const [type, fields] of Object.values(NEWER_FIELDS).flatMap((types) => Object.entries(types))) {
    table[type] = table[type] ? `${table[type]} ${fields}` : fields;
  }
  return table;
}

function shortName(type: string): string {
  return type.replace(/^(Core)?V1/, "");
}
