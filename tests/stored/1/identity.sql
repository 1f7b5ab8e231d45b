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
INSERT INTO "identity_api_keys" VALUES('key_4531a932b57a6f96d2fbad8b1bbb968c','29932ee47004df34d17dfc46e74a6aeba1cf815931169b327c90fa8b7b88913e','osk_zPPBPnU9','desk','usr_f35c50ffbf941d75056b18df7e81ad8a','org_1a4b7ef94f31f85c340faa5df1b2ba1c',1798684406743,NULL);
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
INSERT INTO "identity_audit" VALUES(1,1798684404459,'user_created',NULL,'usr_f0ba9fa87d2a555a20b078fb5432b770',NULL,'{"email":"operator@example.com"}');
INSERT INTO "identity_audit" VALUES(2,1798684405045,'signed_in','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_f0ba9fa87d2a555a20b078fb5432b770',NULL,'{"sessionId":"ses_2a29660ae91782b48f20d548839f1401"}');
INSERT INTO "identity_audit" VALUES(3,1798684405052,'organization_created','usr_f0ba9fa87d2a555a20b078fb5432b770',NULL,'org_default','{"name":"south"}');
INSERT INTO "identity_audit" VALUES(4,1798684405055,'member_added','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_f0ba9fa87d2a555a20b078fb5432b770','org_default','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(5,1798684405284,'organization_created','usr_f0ba9fa87d2a555a20b078fb5432b770',NULL,'org_1a4b7ef94f31f85c340faa5df1b2ba1c','{"name":"north"}');
INSERT INTO "identity_audit" VALUES(6,1798684405285,'member_added','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_f0ba9fa87d2a555a20b078fb5432b770','org_1a4b7ef94f31f85c340faa5df1b2ba1c','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(7,1798684405954,'user_created','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_f35c50ffbf941d75056b18df7e81ad8a',NULL,'{"email":"clerk@example.com"}');
INSERT INTO "identity_audit" VALUES(8,1798684406223,'signed_in','usr_f35c50ffbf941d75056b18df7e81ad8a','usr_f35c50ffbf941d75056b18df7e81ad8a',NULL,'{"sessionId":"ses_a2a4e1c81a229e4b483a416e0659875f"}');
INSERT INTO "identity_audit" VALUES(9,1798684406231,'member_added','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_f35c50ffbf941d75056b18df7e81ad8a','org_1a4b7ef94f31f85c340faa5df1b2ba1c','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(10,1798684406242,'grant_created','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_f35c50ffbf941d75056b18df7e81ad8a','org_1a4b7ef94f31f85c340faa5df1b2ba1c','{"grantId":"grant_c550eaa1f8b81d5181d919f24afd808e","type":"permission","name":"library_desk"}');
INSERT INTO "identity_audit" VALUES(11,1798684406441,'user_created','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_338f2314e74320b2843d2c0e7a76def1',NULL,'{"email":"cashier@example.com"}');
INSERT INTO "identity_audit" VALUES(12,1798684406717,'signed_in','usr_338f2314e74320b2843d2c0e7a76def1','usr_338f2314e74320b2843d2c0e7a76def1',NULL,'{"sessionId":"ses_2e5ffd7fd31f4c7275e2ac9faf57f9d2"}');
INSERT INTO "identity_audit" VALUES(13,1798684406724,'member_added','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_338f2314e74320b2843d2c0e7a76def1','org_default','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(14,1798684406733,'grant_created','usr_f0ba9fa87d2a555a20b078fb5432b770','usr_338f2314e74320b2843d2c0e7a76def1','org_default','{"grantId":"grant_5b4d60ad06f09a9c50dc2f58bcf97e06","type":"position","name":"fines_cashier"}');
INSERT INTO "identity_audit" VALUES(15,1798684406747,'key_created','usr_f35c50ffbf941d75056b18df7e81ad8a','usr_f35c50ffbf941d75056b18df7e81ad8a','org_1a4b7ef94f31f85c340faa5df1b2ba1c','{"keyId":"key_4531a932b57a6f96d2fbad8b1bbb968c"}');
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
INSERT INTO "identity_grants" VALUES('grant_c550eaa1f8b81d5181d919f24afd808e','usr_f35c50ffbf941d75056b18df7e81ad8a','org_1a4b7ef94f31f85c340faa5df1b2ba1c','permission','library_desk','992d15473c01db9e',NULL,NULL,'usr_f0ba9fa87d2a555a20b078fb5432b770',1798684406241);
INSERT INTO "identity_grants" VALUES('grant_5b4d60ad06f09a9c50dc2f58bcf97e06','usr_338f2314e74320b2843d2c0e7a76def1','org_default','position','fines_cashier','0922ae5a5459d916',NULL,NULL,'usr_f0ba9fa87d2a555a20b078fb5432b770',1798684406733);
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
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (user_id, organization_id), 
	FOREIGN KEY(user_id) REFERENCES identity_users (id), 
	FOREIGN KEY(organization_id) REFERENCES identity_organizations (id)
);
INSERT INTO "identity_members" VALUES('mem_08b7ee2276d751665276bde5aa775a4d','usr_f0ba9fa87d2a555a20b078fb5432b770','org_default','owner',1798684405054);
INSERT INTO "identity_members" VALUES('mem_c60697fb5d11f5434691ef381154a893','usr_f0ba9fa87d2a555a20b078fb5432b770','org_1a4b7ef94f31f85c340faa5df1b2ba1c','owner',1798684405284);
INSERT INTO "identity_members" VALUES('mem_9e221df3ddfea7041d05ab5147fedf2f','usr_f35c50ffbf941d75056b18df7e81ad8a','org_1a4b7ef94f31f85c340faa5df1b2ba1c','member',1798684406230);
INSERT INTO "identity_members" VALUES('mem_33bde6b67903b74ec81f14206f14fa36','usr_338f2314e74320b2843d2c0e7a76def1','org_default','member',1798684406724);
CREATE TABLE identity_organizations (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	slug TEXT NOT NULL, 
	logo TEXT, 
	metadata TEXT, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (slug)
);
INSERT INTO "identity_organizations" VALUES('org_default','south','south',NULL,NULL,1798684405052);
INSERT INTO "identity_organizations" VALUES('org_1a4b7ef94f31f85c340faa5df1b2ba1c','north','north',NULL,NULL,1798684405284);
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
INSERT INTO "identity_sessions" VALUES('ses_2a29660ae91782b48f20d548839f1401','bb6d85102a547f9e0dd2edb31b9a6b59d6e2bbc7184d8e275a5e4981fff8f32c','usr_f0ba9fa87d2a555a20b078fb5432b770','org_1a4b7ef94f31f85c340faa5df1b2ba1c',1798684405044,1799289205044);
INSERT INTO "identity_sessions" VALUES('ses_a2a4e1c81a229e4b483a416e0659875f','806d72ea9de8b70e2e859659a97490ff42347a68c4cd2de2a3960a01a6aafa34','usr_f35c50ffbf941d75056b18df7e81ad8a','org_1a4b7ef94f31f85c340faa5df1b2ba1c',1798684406223,1799289206223);
INSERT INTO "identity_sessions" VALUES('ses_2e5ffd7fd31f4c7275e2ac9faf57f9d2','24859c82bfe8fb96b5e4dee98d18debdaa75d1327f65e153c5278b9b4b6bb01e','usr_338f2314e74320b2843d2c0e7a76def1','org_default',1798684406717,1799289206717);
CREATE TABLE identity_sources (
	digest TEXT NOT NULL, 
	source TEXT NOT NULL, 
	signed_in_at BIGINT NOT NULL, 
	PRIMARY KEY (digest, source)
);
INSERT INTO "identity_sources" VALUES('5da87e12d60dd043031d0cddabe2311aaeaa53da77260be215b51cdc194cce0e','127.0.0.1',1798684405042);
INSERT INTO "identity_sources" VALUES('abf4a998922cc0998eca3e882035ef90437fc096c88a7fd806377571f90ada54','127.0.0.1',1798684406222);
INSERT INTO "identity_sources" VALUES('e1c299b55a04de859579c759736a467b60186f8dea25977b0423fad83983366d','127.0.0.1',1798684406716);
CREATE TABLE identity_users (
	id TEXT NOT NULL, 
	email TEXT NOT NULL, 
	name TEXT NOT NULL, 
	image TEXT, 
	password_hash TEXT NOT NULL, 
	must_change_password BOOLEAN NOT NULL, 
	made_by_deployment BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (email)
);
INSERT INTO "identity_users" VALUES('usr_f0ba9fa87d2a555a20b078fb5432b770','operator@example.com','Operator',NULL,'$argon2id$v=19$m=65536,t=3,p=4$DtSbCprp29wlgm4Z9H3psQ$jL/zFZs4HbIvhpQVjFeTiCtgt0FIiXz7G/mNj7g9tYw',0,1,1798684404458,1798684404458);
INSERT INTO "identity_users" VALUES('usr_f35c50ffbf941d75056b18df7e81ad8a','clerk@example.com','clerk',NULL,'$argon2id$v=19$m=65536,t=3,p=4$c7vG9k9/PUXPJaqi950WEw$8+VomNnU7Vpz/B4FEbVWJBOXagHeyrGXSpkWHSHuiJo',0,0,1798684405954,1798684405954);
INSERT INTO "identity_users" VALUES('usr_338f2314e74320b2843d2c0e7a76def1','cashier@example.com','cashier',NULL,'$argon2id$v=19$m=65536,t=3,p=4$2rlldoCXdrn7vCYeCYDYSA$hlYNvwc92ujOJ7QMTwZc8/BaJNRStcBaPRsHvqkrw28',0,0,1798684406441,1798684406441);
CREATE TABLE identity_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT identity_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "identity_version" VALUES('0001');
CREATE INDEX ix_identity_sessions_expires_at ON identity_sessions (expires_at);
CREATE INDEX ix_identity_sessions_user_id ON identity_sessions (user_id);
CREATE INDEX ix_identity_failures_digest ON identity_failures (digest);
CREATE INDEX ix_identity_failures_failed_at ON identity_failures (failed_at);
CREATE INDEX ix_identity_sources_signed_in_at ON identity_sources (signed_in_at);
CREATE INDEX ix_identity_members_organization_id ON identity_members (organization_id);
CREATE INDEX ix_identity_invitations_email ON identity_invitations (email);
CREATE INDEX ix_identity_invitations_organization_id ON identity_invitations (organization_id);
CREATE INDEX ix_identity_api_keys_user_id ON identity_api_keys (user_id);
CREATE INDEX ix_identity_grants_user_id ON identity_grants (user_id);
CREATE INDEX ix_identity_grants_organization_id ON identity_grants (organization_id);
CREATE INDEX ix_identity_audit_action ON identity_audit (action, id);
COMMIT;
