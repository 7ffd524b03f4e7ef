# Your kitchens, devices and contacts, for compose.yaml. docs/settings.md lists the keys.
