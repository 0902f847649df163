-- The change that a session may propose.

CREATE TABLE handoffs (
    session TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
    -- 'publishing': the commit is written, and only the repository knows whether the ref has moved to it.
    state   TEXT NOT NULL CHECK (state IN ('waiting', 'publishing', 'collected')),
    -- JSON: the policy's "handoff" with real paths, and what the repository held when the session first opened.
    terms   TEXT NOT NULL,
    -- JSON: what collect prints.
    result  TEXT CHECK ((result IS NULL) = (state = 'waiting'))
) WITHOUT ROWID;
