-- How each long-lived process of a session was started. A process is written as "PID:START_TIME", and means nothing
-- under another boot_id.

CREATE TABLE generations (
    session         TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    generation      INTEGER NOT NULL,
    state           TEXT NOT NULL CHECK (state IN ('pending', 'committed', 'ended')),
    isolated        INTEGER NOT NULL,
    policy_digest   TEXT CHECK ((policy_digest IS NOT NULL) = isolated),
    -- JSON: the digests that isoctl update has moved it away from, oldest first.
    superseded      TEXT NOT NULL DEFAULT '[]',
    launcher        TEXT,
    launcher_digest TEXT,
    nonce           TEXT NOT NULL,
    -- NULL when the caller starts the process itself.
    backend         TEXT,
    log_file        TEXT,
    boot_id         TEXT NOT NULL,
    -- The next five are set by the commit.
    target          TEXT,
    -- The sessions.instance that was open under this digest then. A view that is opened again has another.
    view_instance   TEXT,
    process         TEXT,
    supervisor      TEXT,
    cgroup          TEXT,
    begun_ms        INTEGER NOT NULL,
    committed_ms    INTEGER,
    ended_ms        INTEGER,
    end_reason      TEXT,
    exit_status     INTEGER,
    PRIMARY KEY (session, generation)
) WITHOUT ROWID;

-- With this, a record that has not ended is always the latest.
CREATE UNIQUE INDEX one_live_generation ON generations (session) WHERE state != 'ended';
