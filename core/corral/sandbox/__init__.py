"""A local ledger and scripted agents, for the demo and the tests."""
