"""The rules for packages: manifests, versions and artifacts."""
