"""All the checks of a topic together, and scan's use of them. They stand above `checks/` and `scan/`."""
