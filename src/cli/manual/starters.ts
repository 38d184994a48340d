/** What `errand init` prints. Each runs as it is, on `errand dev` too, and its script is the part to replace. */

interface Starter {
  readonly summary: string;
  /** In the manual. */
  readonly page: string;
  /** What to type once it is applied. */
  readonly next: (name: string) => string;
  readonly spec: (name: string) => string;
}

const SCRIPT = `  script: # or a pod of your own, as \`template\`
    runtime: shell # or python, node, deno`;

export const STARTERS = {
  hello: {
    summary: "Runs a script when you ask",
    page: "tutorial.md",
    next: (name) => `errand run ${name} --logs`,
    spec: () => `
${SCRIPT}
    source: |
      echo "Hello from $ERRAND_NAME"`,
  },
  migration: {
    summary: "Runs once for each release",
    page: "tasks/migrate-before-a-rollout.md",
    next: (name) => `errand wait ${name}`,
    spec: (name) => `
  triggers:
    # Raise the key with each release. Pods with the scheduling gate ${name}.errand.dev/v1 wait for this one.
    once: { key: v1 }
  concurrency:
    locks: [database] # errands that name the same lock take turns
  retry: { maxAttempts: 3, delay: 5s }
${SCRIPT}
    source: |
      echo "Migrate here"`,
  },
  rotation: {
    summary: "Writes a new password to a Secret each month",
    page: "tasks/rotate-a-password.md",
    next: (name) => `errand wait ${name}`,
    spec: (name) => `
  triggers:
    once: {} # the first password
    schedule: { cron: ["H 4 1 * *"] } # H picks a minute for this errand
${SCRIPT}
    source: |
      # Each file in this folder becomes a key of the Secret.
      head -c 24 /dev/urandom | base64 | tr -d '\\n' > "$ERRAND_OUTPUT/${name}/PASSWORD"
  outputs:
    - secret: "${name}" # an errand that reads it, with \`onChange: {}\`, runs next
      versions: 3 # immutable copies of the newest values`,
  },
  backup: {
    summary: "Runs every night, and shows when it has not",
    page: "tasks/back-up-nightly.md",
    next: (name) => `errand next ${name}`,
    spec: () => `
  triggers:
    schedule:
      cron: ["H 3 * * *"] # H picks a minute for this errand
      timeZone: UTC
  overdueAfter: 26h # without a success, it is then Overdue
  timeouts: { run: 2h }
  # notify: [{ channel: oncall }] # told of Failed and Overdue, if the operator has that channel
${SCRIPT}
    source: |
      echo "Back up here"`,
  },
  pipeline: {
    summary: "Runs steps, which pass results on",
    page: "tasks/build-a-pipeline.md",
    next: (name) => `errand run ${name} --logs`,
    spec: () => `
  steps: # each waits for the one before it, unless it has \`needs\`
    - name: list
      results: [TABLES] # a file in $ERRAND_RESULT, and a variable in later steps
      script:
        runtime: shell
        source: printf 'orders\\nusers\\n' > "$ERRAND_RESULT/TABLES"
    - name: load
      parallel: { keysFrom: TABLES } # one pod for each line
      script:
        runtime: shell
        source: echo "Load $ERRAND_KEY here"
    - name: clean-up
      when: Always # also after a failure
      undoes: [] # the steps whose work it takes back, which a resume then runs again
      script:
        runtime: shell
        source: echo "Clean up here"`,
  },
  runbook: {
    summary: "Runs when someone asks, with checked parameters",
    page: "tasks/give-support-a-button.md",
    next: (name) => `errand run ${name} -p ORDER=A-1042 --logs`,
    spec: () => `
  parameters: # each is a variable in the script, and a field of the dashboard's form
    - { name: ORDER, required: true, pattern: "^[A-Z]-[0-9]+$", description: The order to act on }
    - { name: DRY_RUN, type: boolean, default: true, description: Only say what would happen }
  history: { succeeded: 50, failed: 50 } # how many runs are kept
${SCRIPT}
    source: |
      echo "Act on order $ORDER here (dry run: $DRY_RUN)"`,
  },
} as const satisfies Record<string, Starter>;

export type StarterName = keyof typeof STARTERS;

export function starter(task: StarterName, name: string = task): string {
  const { summary, page, next, spec }: Starter = STARTERS[task];
  return `# ${summary}. See docs/${page}
# Apply it with kubectl, then:  ${next(name)}
apiVersion: errand.dev/v1
kind: Errand
metadata:
  name: "${name}"
spec:${spec(name)}
`;
}
