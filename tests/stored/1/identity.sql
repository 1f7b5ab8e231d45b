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
INSERT INTO "identity_api_keys" VALUES('key_e14ebdebf91f2d58dcd867e3840d6366','1e970d385fa76a603876419f8e739f22075741a0191b81b436388ea862e3b61e','osk_HjjyApYJ','desk','usr_81b904dca8aef5412c1b6028a5d4e89c','org_1cc04577de5c27cd9ed434467d581e9f',1798684306147,NULL);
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
INSERT INTO "identity_audit" VALUES(1,1798684302785,'user_created',NULL,'usr_ea79d2f00153897f8cdc44fd5e781a09',NULL,'{"email":"operator@example.com"}');
INSERT INTO "identity_audit" VALUES(2,1798684303493,'signed_in','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_ea79d2f00153897f8cdc44fd5e781a09',NULL,'{"sessionId":"ses_6c77d56889f99a25d3eb2068401095d0"}');
INSERT INTO "identity_audit" VALUES(3,1798684303517,'organization_created','usr_ea79d2f00153897f8cdc44fd5e781a09',NULL,'org_default','{"name":"south"}');
INSERT INTO "identity_audit" VALUES(4,1798684303532,'member_added','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_ea79d2f00153897f8cdc44fd5e781a09','org_default','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(5,1798684304039,'organization_created','usr_ea79d2f00153897f8cdc44fd5e781a09',NULL,'org_1cc04577de5c27cd9ed434467d581e9f','{"name":"north"}');
INSERT INTO "identity_audit" VALUES(6,1798684304040,'member_added','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_ea79d2f00153897f8cdc44fd5e781a09','org_1cc04577de5c27cd9ed434467d581e9f','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(7,1798684304990,'user_created','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_81b904dca8aef5412c1b6028a5d4e89c',NULL,'{"email":"clerk@example.com"}');
INSERT INTO "identity_audit" VALUES(8,1798684305442,'signed_in','usr_81b904dca8aef5412c1b6028a5d4e89c','usr_81b904dca8aef5412c1b6028a5d4e89c',NULL,'{"sessionId":"ses_9d1f6af4f3b26dd131a81d80bf29f525"}');
INSERT INTO "identity_audit" VALUES(9,1798684305455,'member_added','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_81b904dca8aef5412c1b6028a5d4e89c','org_1cc04577de5c27cd9ed434467d581e9f','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(10,1798684305469,'grant_created','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_81b904dca8aef5412c1b6028a5d4e89c','org_1cc04577de5c27cd9ed434467d581e9f','{"grantId":"grant_46094fa74cc00b8939693d060cb8e9ab","type":"permission","name":"library_desk"}');
INSERT INTO "identity_audit" VALUES(11,1798684305811,'user_created','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7',NULL,'{"email":"cashier@example.com"}');
INSERT INTO "identity_audit" VALUES(12,1798684306121,'signed_in','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7',NULL,'{"sessionId":"ses_fdae683ed5ef2150cd602282169c03c2"}');
INSERT INTO "identity_audit" VALUES(13,1798684306126,'member_added','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7','org_default','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(14,1798684306145,'grant_created','usr_ea79d2f00153897f8cdc44fd5e781a09','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7','org_default','{"grantId":"grant_9db7ba01b01684be51e971c6ab30c799","type":"position","name":"fines_cashier"}');
INSERT INTO "identity_audit" VALUES(15,1798684306156,'key_created','usr_81b904dca8aef5412c1b6028a5d4e89c','usr_81b904dca8aef5412c1b6028a5d4e89c','org_1cc04577de5c27cd9ed434467d581e9f','{"keyId":"key_e14ebdebf91f2d58dcd867e3840d6366"}');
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
	attempts INTEGER NOT NULL, 
	failed_at BIGINT NOT NULL, 
	PRIMARY KEY (digest)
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
INSERT INTO "identity_grants" VALUES('grant_46094fa74cc00b8939693d060cb8e9ab','usr_81b904dca8aef5412c1b6028a5d4e89c','org_1cc04577de5c27cd9ed434467d581e9f','permission','library_desk','f2094d9eb348f973',NULL,NULL,'usr_ea79d2f00153897f8cdc44fd5e781a09',1798684305469);
INSERT INTO "identity_grants" VALUES('grant_9db7ba01b01684be51e971c6ab30c799','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7','org_default','position','fines_cashier','a043ec4686542e15',NULL,NULL,'usr_ea79d2f00153897f8cdc44fd5e781a09',1798684306142);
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
INSERT INTO "identity_members" VALUES('mem_ca184250e6e52d486ca943403bed1932','usr_ea79d2f00153897f8cdc44fd5e781a09','org_default','owner',1798684303529);
INSERT INTO "identity_members" VALUES('mem_fca73b8b5a5c6d67973f263bd2422d00','usr_ea79d2f00153897f8cdc44fd5e781a09','org_1cc04577de5c27cd9ed434467d581e9f','owner',1798684304040);
INSERT INTO "identity_members" VALUES('mem_4cfe5986be4b6f42ce09509abc657f44','usr_81b904dca8aef5412c1b6028a5d4e89c','org_1cc04577de5c27cd9ed434467d581e9f','member',1798684305454);
INSERT INTO "identity_members" VALUES('mem_3084e90cac2b35092c17dc6597f51255','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7','org_default','member',1798684306125);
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
INSERT INTO "identity_organizations" VALUES('org_default','south','south',NULL,NULL,1798684303516);
INSERT INTO "identity_organizations" VALUES('org_1cc04577de5c27cd9ed434467d581e9f','north','north',NULL,NULL,1798684304038);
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
INSERT INTO "identity_sessions" VALUES('ses_6c77d56889f99a25d3eb2068401095d0','59aa081bb19c29bfd661eaddb02ae1bd6fd363832514db5298b523736d2c45ce','usr_ea79d2f00153897f8cdc44fd5e781a09','org_1cc04577de5c27cd9ed434467d581e9f',1798684303491,1799289103491);
INSERT INTO "identity_sessions" VALUES('ses_9d1f6af4f3b26dd131a81d80bf29f525','9a8d3011a4eccfee7e60e50f1c87c2b8730031f7122a911a80ddaa56d11ff887','usr_81b904dca8aef5412c1b6028a5d4e89c','org_1cc04577de5c27cd9ed434467d581e9f',1798684305442,1799289105442);
INSERT INTO "identity_sessions" VALUES('ses_fdae683ed5ef2150cd602282169c03c2','44596f0ba0a9202390ddf5a101c613e488668d709c4e3b8289cbe383f9155f21','usr_1045b3cd4e5b32ae5dba0287a9e6d0f7','org_default',1798684306120,1799289106120);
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
INSERT INTO "identity_users" VALUES('usr_ea79d2f00153897f8cdc44fd5e781a09','operator@example.com','Operator',NULL,'$argon2id$v=19$m=65536,t=3,p=4$54BmrO5qW0N42R+u4OMdFQ$TAkPQwRcbq/7Vq23bLsME0SgWFBNxyHmQHvrQucwbXw',0,1,1798684302778,1798684302778);
INSERT INTO "identity_users" VALUES('usr_81b904dca8aef5412c1b6028a5d4e89c','clerk@example.com','clerk',NULL,'$argon2id$v=19$m=65536,t=3,p=4$8Qx+sRyZpmYGPyV5/JlFbQ$J1bZPPTIFwg45V4gVtAp1y27AMvJQNFLobaDv6ixVko',1,0,1798684304989,1798684304989);
INSERT INTO "identity_users" VALUES('usr_1045b3cd4e5b32ae5dba0287a9e6d0f7','cashier@example.com','cashier',NULL,'$argon2id$v=19$m=65536,t=3,p=4$srKBO5Top1WTt3XUkDdQNA$U3VV8B04julJlN9a4JJVuYZyKQEh3swO0tfEVHEjkDg',1,0,1798684305811,1798684305811);
CREATE TABLE identity_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT identity_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "identity_version" VALUES('0001');
CREATE INDEX ix_identity_sessions_user_id ON identity_sessions (user_id);
CREATE INDEX ix_identity_sessions_expires_at ON identity_sessions (expires_at);
CREATE INDEX ix_identity_failures_failed_at ON identity_failures (failed_at);
CREATE INDEX ix_identity_members_organization_id ON identity_members (organization_id);
CREATE INDEX ix_identity_invitations_organization_id ON identity_invitations (organization_id);
CREATE INDEX ix_identity_invitations_email ON identity_invitations (email);
CREATE INDEX ix_identity_api_keys_user_id ON identity_api_keys (user_id);
CREATE INDEX ix_identity_grants_user_id ON identity_grants (user_id);
CREATE INDEX ix_identity_grants_organization_id ON identity_grants (organization_id);
CREATE INDEX ix_identity_audit_action ON identity_audit (action, id);
COMMIT;
