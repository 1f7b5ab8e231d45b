BEGIN TRANSACTION;
CREATE TABLE identity_api_keys (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	prefix TEXT NOT NULL, 
	name TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(user_id, organization_id) REFERENCES identity_members (user_id, organization_id) ON DELETE CASCADE, 
	UNIQUE (digest)
);
INSERT INTO "identity_api_keys" VALUES('key_f1000b6953788ea1397e1fe36bc1ddb0','658c48f0c09224209cd91b9130a8deb86293aff6efbe4bc1f5fdc5075723e8ec','osk_r5L5Dwuc','desk','usr_0cb08172a1e9810d0c202b22bc22bc5d','org_fe7280e25342794abba7e972ca92ddd9',1798702361437,NULL);
CREATE TABLE identity_audit (
	id INTEGER NOT NULL, 
	occurred_at BIGINT NOT NULL, 
	action TEXT NOT NULL, 
	actor_id TEXT, 
	user_id TEXT, 
	organization_id TEXT, 
	details TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "identity_audit" VALUES(1,1798702353927,'user_created',NULL,'usr_bc4dbd8fdadaac1179b37375782545c8',NULL,'{"email":"operator@example.com"}');
INSERT INTO "identity_audit" VALUES(2,1798702355214,'signed_in','usr_bc4dbd8fdadaac1179b37375782545c8','usr_bc4dbd8fdadaac1179b37375782545c8',NULL,'{"sessionId":"ses_203ecd41ed2e7459b03dd33776d23be8"}');
INSERT INTO "identity_audit" VALUES(3,1798702355276,'organization_created','usr_bc4dbd8fdadaac1179b37375782545c8',NULL,'org_default','{"name":"south"}');
INSERT INTO "identity_audit" VALUES(4,1798702355309,'member_added','usr_bc4dbd8fdadaac1179b37375782545c8','usr_bc4dbd8fdadaac1179b37375782545c8','org_default','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(5,1798702356546,'organization_created','usr_bc4dbd8fdadaac1179b37375782545c8',NULL,'org_fe7280e25342794abba7e972ca92ddd9','{"name":"north"}');
INSERT INTO "identity_audit" VALUES(6,1798702356547,'member_added','usr_bc4dbd8fdadaac1179b37375782545c8','usr_bc4dbd8fdadaac1179b37375782545c8','org_fe7280e25342794abba7e972ca92ddd9','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(7,1798702358950,'user_created','usr_bc4dbd8fdadaac1179b37375782545c8','usr_0cb08172a1e9810d0c202b22bc22bc5d',NULL,'{"email":"clerk@example.com"}');
INSERT INTO "identity_audit" VALUES(8,1798702359473,'signed_in','usr_0cb08172a1e9810d0c202b22bc22bc5d','usr_0cb08172a1e9810d0c202b22bc22bc5d',NULL,'{"sessionId":"ses_85c342bf85742297f608d1fe9ac5c3fa"}');
INSERT INTO "identity_audit" VALUES(9,1798702359477,'member_added','usr_bc4dbd8fdadaac1179b37375782545c8','usr_0cb08172a1e9810d0c202b22bc22bc5d','org_fe7280e25342794abba7e972ca92ddd9','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(10,1798702359484,'grant_created','usr_bc4dbd8fdadaac1179b37375782545c8','usr_0cb08172a1e9810d0c202b22bc22bc5d','org_fe7280e25342794abba7e972ca92ddd9','{"grantId":"grant_693a403ae43be20fba442a57e987d35e","type":"permission","name":"library_desk"}');
INSERT INTO "identity_audit" VALUES(11,1798702360249,'user_created','usr_bc4dbd8fdadaac1179b37375782545c8','usr_008ec336dcdf4671a4b21ed16772d825',NULL,'{"email":"cashier@example.com"}');
INSERT INTO "identity_audit" VALUES(12,1798702361288,'signed_in','usr_008ec336dcdf4671a4b21ed16772d825','usr_008ec336dcdf4671a4b21ed16772d825',NULL,'{"sessionId":"ses_bdc7db83ad13ffe5da36eccd89577341"}');
INSERT INTO "identity_audit" VALUES(13,1798702361328,'member_added','usr_bc4dbd8fdadaac1179b37375782545c8','usr_008ec336dcdf4671a4b21ed16772d825','org_default','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(14,1798702361413,'grant_created','usr_bc4dbd8fdadaac1179b37375782545c8','usr_008ec336dcdf4671a4b21ed16772d825','org_default','{"grantId":"grant_718d64c9be35a79d3bc5c0772c697e4e","type":"position","name":"fines_cashier"}');
INSERT INTO "identity_audit" VALUES(15,1798702361430,'quota_changed','usr_bc4dbd8fdadaac1179b37375782545c8',NULL,'org_default','{"quotaBytes":5000000}');
INSERT INTO "identity_audit" VALUES(16,1798702361479,'key_created','usr_0cb08172a1e9810d0c202b22bc22bc5d','usr_0cb08172a1e9810d0c202b22bc22bc5d','org_fe7280e25342794abba7e972ca92ddd9','{"keyId":"key_f1000b6953788ea1397e1fe36bc1ddb0"}');
CREATE TABLE identity_bindings (
	id TEXT NOT NULL, 
	position TEXT NOT NULL, 
	position_incarnation TEXT NOT NULL, 
	permission_set TEXT NOT NULL, 
	permission_set_incarnation TEXT NOT NULL, 
	created_by TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (position, permission_set)
);
CREATE TABLE identity_environment (
	posture TEXT NOT NULL, 
	PRIMARY KEY (posture)
);
INSERT INTO "identity_environment" VALUES('isolated');
CREATE TABLE identity_failures (
	digest TEXT NOT NULL, 
	source TEXT NOT NULL, 
	failed_at BIGINT NOT NULL
);
CREATE TABLE identity_grants (
	id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	organization_id TEXT, 
	type TEXT NOT NULL, 
	name TEXT NOT NULL, 
	incarnation TEXT NOT NULL, 
	valid_from BIGINT, 
	valid_until BIGINT, 
	created_by TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(user_id, organization_id) REFERENCES identity_members (user_id, organization_id) ON DELETE CASCADE, 
	FOREIGN KEY(user_id) REFERENCES identity_users (id)
);
INSERT INTO "identity_grants" VALUES('grant_693a403ae43be20fba442a57e987d35e','usr_0cb08172a1e9810d0c202b22bc22bc5d','org_fe7280e25342794abba7e972ca92ddd9','permission','library_desk','1e142341bd3b5d36',NULL,NULL,'usr_bc4dbd8fdadaac1179b37375782545c8',1798702359482);
INSERT INTO "identity_grants" VALUES('grant_718d64c9be35a79d3bc5c0772c697e4e','usr_008ec336dcdf4671a4b21ed16772d825','org_default','position','fines_cashier','67b90f086a1e3e76',NULL,NULL,'usr_bc4dbd8fdadaac1179b37375782545c8',1798702361413);
CREATE TABLE identity_invitations (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	email TEXT NOT NULL, 
	role TEXT NOT NULL, 
	status TEXT NOT NULL, 
	inviter_id TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(organization_id) REFERENCES identity_organizations (id), 
	FOREIGN KEY(inviter_id) REFERENCES identity_users (id)
);
CREATE TABLE identity_members (
	id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_at BIGINT NOT NULL, suspended BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (user_id, organization_id), 
	FOREIGN KEY(user_id) REFERENCES identity_users (id), 
	FOREIGN KEY(organization_id) REFERENCES identity_organizations (id)
);
INSERT INTO "identity_members" VALUES('mem_01cea556ad6bd4103e6e86d15dfe5a31','usr_bc4dbd8fdadaac1179b37375782545c8','org_default','owner',1798702355289,0);
INSERT INTO "identity_members" VALUES('mem_cd507686d0da39ef7e173d21a74a8646','usr_bc4dbd8fdadaac1179b37375782545c8','org_fe7280e25342794abba7e972ca92ddd9','owner',1798702356546,0);
INSERT INTO "identity_members" VALUES('mem_49c1c0caf26303fb5969ddc2dc3ff61f','usr_0cb08172a1e9810d0c202b22bc22bc5d','org_fe7280e25342794abba7e972ca92ddd9','member',1798702359477,0);
INSERT INTO "identity_members" VALUES('mem_beb7fe6836a38fe6bcbe1bad285db77f','usr_008ec336dcdf4671a4b21ed16772d825','org_default','member',1798702361327,0);
CREATE TABLE identity_organizations (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	slug TEXT NOT NULL, 
	logo TEXT, 
	metadata TEXT, 
	created_at BIGINT NOT NULL, founder_id TEXT, storage_quota BIGINT, 
	PRIMARY KEY (id), 
	UNIQUE (slug)
);
INSERT INTO "identity_organizations" VALUES('org_default','south','south',NULL,NULL,1798702355272,NULL,5000000);
INSERT INTO "identity_organizations" VALUES('org_fe7280e25342794abba7e972ca92ddd9','north','north',NULL,NULL,1798702356546,NULL,NULL);
CREATE TABLE identity_sessions (
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	organization_id TEXT, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (digest), 
	FOREIGN KEY(user_id) REFERENCES identity_users (id)
);
INSERT INTO "identity_sessions" VALUES('ses_203ecd41ed2e7459b03dd33776d23be8','4a8ba7561c50a29df541e6240d3955fb5045cc7ea4eeeae41c34c130f11ac507','usr_bc4dbd8fdadaac1179b37375782545c8','org_fe7280e25342794abba7e972ca92ddd9',1798702355199,1799307155199);
INSERT INTO "identity_sessions" VALUES('ses_85c342bf85742297f608d1fe9ac5c3fa','4a7057efe378ca8f55e4c4cb4fa5bc76d783d88ba451e3fc38e567e090080357','usr_0cb08172a1e9810d0c202b22bc22bc5d','org_fe7280e25342794abba7e972ca92ddd9',1798702359472,1799307159472);
INSERT INTO "identity_sessions" VALUES('ses_bdc7db83ad13ffe5da36eccd89577341','6e9bd01db0d58f15e4241ed9400df00f0b0e4ce70a9399f794b458e943c86a08','usr_008ec336dcdf4671a4b21ed16772d825','org_default',1798702361249,1799307161249);
CREATE TABLE identity_sources (
	digest TEXT NOT NULL, 
	source TEXT NOT NULL, 
	signed_in_at BIGINT NOT NULL, 
	PRIMARY KEY (digest, source)
);
INSERT INTO "identity_sources" VALUES('5da87e12d60dd043031d0cddabe2311aaeaa53da77260be215b51cdc194cce0e','127.0.0.1',1798702355197);
INSERT INTO "identity_sources" VALUES('abf4a998922cc0998eca3e882035ef90437fc096c88a7fd806377571f90ada54','127.0.0.1',1798702359472);
INSERT INTO "identity_sources" VALUES('e1c299b55a04de859579c759736a467b60186f8dea25977b0423fad83983366d','127.0.0.1',1798702361211);
CREATE TABLE identity_users (
	id TEXT NOT NULL, 
	email TEXT NOT NULL, 
	name TEXT NOT NULL, 
	image TEXT, 
	password_hash TEXT NOT NULL, 
	must_change_password BOOLEAN NOT NULL, 
	made_by_deployment BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, origin TEXT DEFAULT 'invitation' NOT NULL, invited_to TEXT, sponsor_id TEXT, 
	PRIMARY KEY (id), 
	UNIQUE (email)
);
INSERT INTO "identity_users" VALUES('usr_bc4dbd8fdadaac1179b37375782545c8','operator@example.com','Operator',NULL,'$argon2id$v=19$m=65536,t=3,p=4$nQzPrEOm60n0smaKkGVj4Q$nNkecAklcWuf4tJSsC0cXXrB8NNOAPvhOD/QAQMUGow',0,1,1798702353925,1798702353925,'deployment',NULL,NULL);
INSERT INTO "identity_users" VALUES('usr_0cb08172a1e9810d0c202b22bc22bc5d','clerk@example.com','clerk',NULL,'$argon2id$v=19$m=65536,t=3,p=4$DfC6KP53Ce68WGU4nq+iAA$++IrCU8lmG6jeY4hFanp6C7mlW6PN7dycKuCSBsnTHE',0,0,1798702358950,1798702358950,'administrator',NULL,NULL);
INSERT INTO "identity_users" VALUES('usr_008ec336dcdf4671a4b21ed16772d825','cashier@example.com','cashier',NULL,'$argon2id$v=19$m=65536,t=3,p=4$hEsWnVicq44PEM4JV0ZOYg$pCtM5H4mZVJ5yTqPZAS24YTOTJqbngWBKak1kvxD0B4',0,0,1798702360249,1798702360249,'administrator',NULL,NULL);
CREATE TABLE identity_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT identity_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "identity_version" VALUES('0003');
CREATE INDEX ix_identity_sessions_user_id ON identity_sessions (user_id);
CREATE INDEX ix_identity_sessions_expires_at ON identity_sessions (expires_at);
CREATE INDEX ix_identity_failures_digest ON identity_failures (digest);
CREATE INDEX ix_identity_failures_failed_at ON identity_failures (failed_at);
CREATE INDEX ix_identity_sources_signed_in_at ON identity_sources (signed_in_at);
CREATE INDEX ix_identity_members_organization_id ON identity_members (organization_id);
CREATE INDEX ix_identity_invitations_organization_id ON identity_invitations (organization_id);
CREATE INDEX ix_identity_invitations_email ON identity_invitations (email);
CREATE INDEX ix_identity_api_keys_user_id ON identity_api_keys (user_id);
CREATE INDEX ix_identity_grants_organization_id ON identity_grants (organization_id);
CREATE INDEX ix_identity_grants_user_id ON identity_grants (user_id);
CREATE INDEX ix_identity_audit_action ON identity_audit (action, id);
CREATE INDEX ix_identity_invitations_expires_at ON identity_invitations (expires_at);
CREATE INDEX ix_identity_audit_actor ON identity_audit (actor_id, occurred_at);
CREATE INDEX ix_identity_users_invited_to ON identity_users (invited_to);
CREATE INDEX ix_identity_users_sponsor_id ON identity_users (sponsor_id);
CREATE INDEX ix_identity_organizations_founder_id ON identity_organizations (founder_id);
COMMIT;
