"""A stand-in Xahau node: the real JSON-RPC and rules, with Hooks run under wasmtime."""
