"""The tables that every owner has. A feature keeps its own with `Tables`."""

UNSETTLED = "(stage = 'open' AND NOT inbox) OR (inbox AND approved_until)"
MIGRATIONS = [
    [
        "CREATE TABLE facts (name TEXT PRIMARY KEY, body BLOB NOT NULL)",
        "CREATE TABLE agents (id TEXT PRIMARY KEY, revision INTEGER NOT NULL, body BLOB NOT NULL)",
        """CREATE TABLE requests (
            id TEXT NOT NULL, agent TEXT NOT NULL, revision INTEGER NOT NULL,
            inbox INTEGER NOT NULL, watched INTEGER NOT NULL, created REAL NOT NULL,
            deadline REAL NOT NULL, payee TEXT NOT NULL, approved_until INTEGER,
            body BLOB NOT NULL, stage TEXT NOT NULL, spent_hour INTEGER, spent_day INTEGER,
            PRIMARY KEY (id, agent))""",
        "CREATE INDEX requests_inbox ON requests (deadline) WHERE inbox",
        "CREATE INDEX requests_inbox_of ON requests (agent) WHERE inbox",
        "CREATE INDEX requests_watched ON requests (agent) WHERE watched",
        "CREATE INDEX requests_created ON requests (created)",
        "CREATE INDEX requests_of ON requests (agent, created)",
        "CREATE INDEX requests_to ON requests (payee) WHERE approved_until",
        "CREATE INDEX requests_revision ON requests (revision)",
        f"CREATE INDEX requests_unsettled ON requests (agent) WHERE {UNSETTLED}",
        "CREATE INDEX requests_paid ON requests (payee, created) WHERE spent_day",
        """CREATE TABLE spent (
            subject TEXT NOT NULL, network TEXT NOT NULL, asset TEXT NOT NULL,
            slot INTEGER NOT NULL, key TEXT NOT NULL, count INTEGER NOT NULL,
            part0 INTEGER NOT NULL, part1 INTEGER NOT NULL, part2 INTEGER NOT NULL,
            part3 INTEGER NOT NULL, PRIMARY KEY (subject, network, asset, slot, key))
            WITHOUT ROWID""",
        """CREATE TABLE notes (
            agent TEXT NOT NULL, kind TEXT NOT NULL, id TEXT NOT NULL, time REAL NOT NULL,
            revision INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (agent, kind, id))""",
        "CREATE INDEX notes_of ON notes (agent, kind, time)",
        "CREATE INDEX notes_revision ON notes (revision)",
        """CREATE TABLE payees (
            ends TEXT NOT NULL, address TEXT NOT NULL, approved INTEGER NOT NULL,
            PRIMARY KEY (ends, address))""",
        """CREATE TABLE checkpoints (
            agent TEXT NOT NULL, pointer BLOB NOT NULL, body BLOB NOT NULL, head BLOB NOT NULL,
            PRIMARY KEY (agent, pointer))""",
        """CREATE TABLE memories (
            agent TEXT PRIMARY KEY, revision INTEGER NOT NULL, body BLOB NOT NULL)""",
        """CREATE TABLE first_views (
            agent TEXT NOT NULL, network TEXT NOT NULL, block INTEGER NOT NULL,
            PRIMARY KEY (agent, network))""",
        "CREATE TABLE topics (name TEXT PRIMARY KEY, revision INTEGER NOT NULL)",
        "CREATE INDEX notes_in_order ON notes (agent)",
        """CREATE TABLE audit (
            number INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL,
            agent TEXT NOT NULL, agent_id TEXT NOT NULL, actor TEXT NOT NULL,
            authority TEXT NOT NULL, summary TEXT NOT NULL, amount TEXT NOT NULL,
            asset TEXT NOT NULL, details TEXT NOT NULL, hash TEXT NOT NULL)""",
        "CREATE INDEX audit_of ON audit (agent_id)",
        "CREATE INDEX audit_kind_of ON audit (agent_id, kind)",
        "CREATE INDEX audit_kind ON audit (kind)",
    ],
]
