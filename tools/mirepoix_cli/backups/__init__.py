"""A backup holds rows and messages, so it does not depend on the database or the bus."""
