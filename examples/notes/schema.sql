CREATE TABLE accounts (name text PRIMARY KEY, password text NOT NULL);
CREATE TABLE sessions (token text PRIMARY KEY DEFAULT gen_random_uuid(), owner text NOT NULL REFERENCES accounts);
CREATE TABLE notes (id bigserial PRIMARY KEY, owner text NOT NULL REFERENCES accounts, title text NOT NULL);

INSERT INTO accounts VALUES ('demo', 'demo');
