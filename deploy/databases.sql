-- Run once by psql, as the superuser, on a new server. PASSWORD_FOLDER has the files of `tenon admin make-secrets`.
-- Each role is an ordinary one, which row-level security binds, and can connect to its own database alone.

\set ON_ERROR_STOP on
SET log_min_error_statement = panic;  -- a statement that fails here would put its password in the log

\set password `cat "$PASSWORD_FOLDER/identity-password"`
CREATE ROLE identity LOGIN PASSWORD :'password';
CREATE DATABASE identity OWNER identity TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C';

\set password `cat "$PASSWORD_FOLDER/marketplace-password"`
CREATE ROLE marketplace LOGIN PASSWORD :'password';
CREATE DATABASE marketplace OWNER marketplace TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C';

\set password `cat "$PASSWORD_FOLDER/environment-password"`
CREATE ROLE environment LOGIN PASSWORD :'password';
CREATE DATABASE environment OWNER environment TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C';

REVOKE ALL ON DATABASE identity, marketplace, environment, postgres, template1 FROM PUBLIC;
