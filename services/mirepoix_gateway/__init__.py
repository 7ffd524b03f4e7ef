"""The door: checks and keys what comes in, and stores and serves what comes out."""
