# The migration's key, and part of a gate's name: at most 63 letters, digits, "-", "_" and ".".
version: v1
image: busybox:1.35
# Stands for your migration tool.
migrate: echo migrating
# Longer than a migration takes. After one has failed, Helm waits this long for the pods that it holds.
progressDeadlineSeconds: 600
