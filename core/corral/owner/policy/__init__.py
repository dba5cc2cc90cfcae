"""Rules over the limits: templates, replays, raises, brakes, the fleet's ceiling, and triage."""

TOPIC = "policy"  # of `Store.touch`
