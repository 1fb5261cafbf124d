"""Planning and deploying toolboxes, and the bundled ones."""
