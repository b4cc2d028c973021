"""What is measured on a replicate. See docs/architecture.md for what a task module holds."""
