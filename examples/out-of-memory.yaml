# The first attempt runs out of memory at 64 MiB. The second gets 128 MiB, and succeeds.
# It needs a node that enforces limits, which `errand dev` does not.
#
#   errand run sort-orders --logs
apiVersion: errand.dev/v1
kind: Errand
metadata: { name: sort-orders }
spec:
  retry:
    maxAttempts: 3
    delay: 1s
    onExitCodes: [75] # any other failure is a bug, and is not tried again
    outOfMemory: { factor: 2, max: 1Gi }
  script:
    runtime: shell
    resources: { limits: { memory: 64Mi } }
    source: |
      dd if=/dev/zero of=/dev/null bs=90M count=1 # holds 90 MiB at once
      echo "Sorted in attempt $ERRAND_ATTEMPT"
