-- Approved launchers, and every change of an approval.

CREATE TABLE pins (
    name    TEXT PRIMARY KEY,
    -- Absolute, with its links unresolved.
    path    TEXT NOT NULL,
    digest  TEXT NOT NULL,
    staged  TEXT CHECK (staged IS NOT digest),
    -- JSON: the digests that promotions have replaced, oldest first. A rollback takes the last one off.
    earlier TEXT NOT NULL DEFAULT '[]'
) WITHOUT ROWID;

CREATE TABLE pin_changes (
    id      INTEGER PRIMARY KEY,
    name    TEXT NOT NULL REFERENCES pins (name),
    action  TEXT NOT NULL CHECK (action IN ('add', 'stage', 'promote', 'rollback')),
    -- The pin after the change.
    digest  TEXT NOT NULL,
    staged  TEXT,
    time_ms INTEGER NOT NULL,
    uid     INTEGER NOT NULL
);

CREATE INDEX changes_of_pin ON pin_changes (name);
