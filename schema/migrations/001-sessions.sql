-- Sessions and their refusals. Times are milliseconds since the epoch.

CREATE TABLE sessions (
    id            TEXT PRIMARY KEY,
    -- 'open' with no server answering is what status calls dead.
    state         TEXT NOT NULL CHECK (state IN ('open', 'closed')),
    -- New at each opening, so that a server that is slow to end cannot write over its successor.
    instance      TEXT NOT NULL,
    -- JSON: the canonical policy and what else the view was made from.
    spec          TEXT NOT NULL,
    opened_ms     INTEGER NOT NULL,
    closed_ms     INTEGER,
    restarts      INTEGER NOT NULL DEFAULT 0,
    requests      INTEGER NOT NULL DEFAULT 0,
    -- Refusals that were counted but have no row.
    dropped       INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE refusals (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    op      TEXT NOT NULL,
    path    TEXT NOT NULL,
    errno   TEXT NOT NULL,
    reason  TEXT NOT NULL,
    rule    TEXT NOT NULL, -- empty for none
    count   INTEGER NOT NULL,
    time_ms INTEGER NOT NULL, -- of the latest one
    PRIMARY KEY (session, path, op, errno, reason, rule)
) WITHOUT ROWID;
