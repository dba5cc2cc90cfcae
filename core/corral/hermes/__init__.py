"""The Hermes protocol: mail by ENS name, biomes and souls. docs/hermes.md describes it."""
