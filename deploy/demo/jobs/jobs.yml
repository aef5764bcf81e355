# Saved jobs for the demo's hosts. See docs/guides/jobs.md.
jobs:
  disk-space:
    description: Free space on each web host
    inventory: /inventory
    pattern: web
    command: df -h /
    # schedule: 0 6 * * *
