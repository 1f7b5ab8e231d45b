-- Makes the roles and databases that are missing, so it may be run any number of times: by psql, as the superuser.
-- PASSWORD_FOLDER has the files of `tenon admin make-secrets`.
-- Each role is an ordinary one, which row-level security binds, and can connect to its own database alone.

\set ON_ERROR_STOP on
SET log_min_error_statement = panic;  -- a statement that fails here would put its password in the log

\set identity `cat "$PASSWORD_FOLDER/identity-password"`
\set marketplace `cat "$PASSWORD_FOLDER/marketplace-password"`
\set environment `cat "$PASSWORD_FOLDER/environment-password"`
\set automation `cat "$PASSWORD_FOLDER/automation-password"`

-- psql goes on after a failed `cat`, and a role without a password would stay so.
SELECT '' IN (:'identity', :'marketplace', :'environment', :'automation') AS unreadable \gset
\if :unreadable
  DO $$ BEGIN RAISE 'A password in PASSWORD_FOLDER is missing, empty or unreadable.'; END $$;
\endif

SELECT format('CREATE ROLE %I LOGIN PASSWORD %L', name, password)
FROM (VALUES ('identity', :'identity'), ('marketplace', :'marketplace'), ('environment', :'environment'),
  ('automation', :'automation')) AS wanted(name, password)
WHERE name NOT IN (SELECT rolname FROM pg_roles) \gexec

SELECT format('CREATE DATABASE %1$I OWNER %1$I TEMPLATE template0 ENCODING ''UTF8'' LOCALE ''C''', name)
FROM unnest(ARRAY['identity', 'marketplace', 'environment', 'automation']) AS name
WHERE name NOT IN (SELECT datname FROM pg_database) \gexec

REVOKE ALL ON DATABASE identity, marketplace, environment, automation, postgres, template1 FROM PUBLIC;
