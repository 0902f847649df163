CREATE TABLE sessions (session_id TEXT PRIMARY KEY, title TEXT);
INSERT INTO sessions VALUES ('writer', 'Notes for release 2.4'), ('oncall', 'Why the billing job failed');
