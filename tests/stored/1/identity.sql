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
INSERT INTO "identity_api_keys" VALUES('key_22a4af6cdb19749cbfe8ebac8e23a8db','b70d9a93934361e2b6245ceaa75ec8cfead8840433d90fc3696efee589f99e54','osk_cEnXypc8','desk','usr_bdbfe87be166e31ee860252813545552','org_fbcc15637d4d44de716a5d36d4bd88db',1798679852115,NULL);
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
INSERT INTO "identity_audit" VALUES(1,1798679845571,'user_created',NULL,'usr_70a68a58f8e65b0f13ffe85aac1b959f',NULL,'{"email":"operator@example.com"}');
INSERT INTO "identity_audit" VALUES(2,1798679847229,'signed_in','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_70a68a58f8e65b0f13ffe85aac1b959f',NULL,'{"sessionId":"ses_6ea645363bf23206e07932bf0fe1af57"}');
INSERT INTO "identity_audit" VALUES(3,1798679847275,'organization_created','usr_70a68a58f8e65b0f13ffe85aac1b959f',NULL,'org_default','{"name":"south"}');
INSERT INTO "identity_audit" VALUES(4,1798679847284,'member_added','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_70a68a58f8e65b0f13ffe85aac1b959f','org_default','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(5,1798679848418,'organization_created','usr_70a68a58f8e65b0f13ffe85aac1b959f',NULL,'org_fbcc15637d4d44de716a5d36d4bd88db','{"name":"north"}');
INSERT INTO "identity_audit" VALUES(6,1798679848420,'member_added','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_70a68a58f8e65b0f13ffe85aac1b959f','org_fbcc15637d4d44de716a5d36d4bd88db','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(7,1798679850080,'user_created','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_bdbfe87be166e31ee860252813545552',NULL,'{"email":"clerk@example.com"}');
INSERT INTO "identity_audit" VALUES(8,1798679850705,'signed_in','usr_bdbfe87be166e31ee860252813545552','usr_bdbfe87be166e31ee860252813545552',NULL,'{"sessionId":"ses_b05d0a54e57da2e403c1fbec516320cf"}');
INSERT INTO "identity_audit" VALUES(9,1798679850721,'member_added','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_bdbfe87be166e31ee860252813545552','org_fbcc15637d4d44de716a5d36d4bd88db','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(10,1798679850768,'grant_created','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_bdbfe87be166e31ee860252813545552','org_fbcc15637d4d44de716a5d36d4bd88db','{"grantId":"grant_366f4664ecae686ea8a2b0068d6763e5","type":"permission","name":"library_desk"}');
INSERT INTO "identity_audit" VALUES(11,1798679851430,'user_created','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_956308f005fcefdbf606502d005d4cfb',NULL,'{"email":"cashier@example.com"}');
INSERT INTO "identity_audit" VALUES(12,1798679852071,'signed_in','usr_956308f005fcefdbf606502d005d4cfb','usr_956308f005fcefdbf606502d005d4cfb',NULL,'{"sessionId":"ses_021765ff637f07713ef3ef17f7f3f2bd"}');
INSERT INTO "identity_audit" VALUES(13,1798679852090,'member_added','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_956308f005fcefdbf606502d005d4cfb','org_default','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(14,1798679852110,'grant_created','usr_70a68a58f8e65b0f13ffe85aac1b959f','usr_956308f005fcefdbf606502d005d4cfb','org_default','{"grantId":"grant_45286bcd8c3c6068f74d5a5d58e8259f","type":"position","name":"fines_cashier"}');
INSERT INTO "identity_audit" VALUES(15,1798679852129,'key_created','usr_bdbfe87be166e31ee860252813545552','usr_bdbfe87be166e31ee860252813545552','org_fbcc15637d4d44de716a5d36d4bd88db','{"keyId":"key_22a4af6cdb19749cbfe8ebac8e23a8db"}');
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
INSERT INTO "identity_grants" VALUES('grant_366f4664ecae686ea8a2b0068d6763e5','usr_bdbfe87be166e31ee860252813545552','org_fbcc15637d4d44de716a5d36d4bd88db','permission','library_desk','f133ea9487c7106e',NULL,NULL,'usr_70a68a58f8e65b0f13ffe85aac1b959f',1798679850750);
INSERT INTO "identity_grants" VALUES('grant_45286bcd8c3c6068f74d5a5d58e8259f','usr_956308f005fcefdbf606502d005d4cfb','org_default','position','fines_cashier','05a610e9dad2e03b',NULL,NULL,'usr_70a68a58f8e65b0f13ffe85aac1b959f',1798679852110);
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
INSERT INTO "identity_members" VALUES('mem_e86483ff9089e766ac38e3cf4db85a73','usr_70a68a58f8e65b0f13ffe85aac1b959f','org_default','owner',1798679847277);
INSERT INTO "identity_members" VALUES('mem_6a654a6a5428d9dd9cc1ed06cbd0e9af','usr_70a68a58f8e65b0f13ffe85aac1b959f','org_fbcc15637d4d44de716a5d36d4bd88db','owner',1798679848419);
INSERT INTO "identity_members" VALUES('mem_50e32f6b4557d0064d294efe4950d482','usr_bdbfe87be166e31ee860252813545552','org_fbcc15637d4d44de716a5d36d4bd88db','member',1798679850720);
INSERT INTO "identity_members" VALUES('mem_d67f73ae10bfed19a575e0cc1339582d','usr_956308f005fcefdbf606502d005d4cfb','org_default','member',1798679852088);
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
INSERT INTO "identity_organizations" VALUES('org_default','south','south',NULL,NULL,1798679847275);
INSERT INTO "identity_organizations" VALUES('org_fbcc15637d4d44de716a5d36d4bd88db','north','north',NULL,NULL,1798679848418);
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
INSERT INTO "identity_sessions" VALUES('ses_6ea645363bf23206e07932bf0fe1af57','f7c3b047192a6019d1e25bd5155b0e2eb37c36504093180157c9f8bcb8c20adf','usr_70a68a58f8e65b0f13ffe85aac1b959f','org_fbcc15637d4d44de716a5d36d4bd88db',1798679847217,1799284647217);
INSERT INTO "identity_sessions" VALUES('ses_b05d0a54e57da2e403c1fbec516320cf','117c083be0cbacbf1944719b24758c3ddb7feea37e287e90b3684d0644d3ba71','usr_bdbfe87be166e31ee860252813545552','org_fbcc15637d4d44de716a5d36d4bd88db',1798679850705,1799284650705);
INSERT INTO "identity_sessions" VALUES('ses_021765ff637f07713ef3ef17f7f3f2bd','0ec211e2d2fa3a03ae1b13ccc96905d3c6a5bb1f2ef846d875dfe6d92224d0db','usr_956308f005fcefdbf606502d005d4cfb','org_default',1798679852071,1799284652071);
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
INSERT INTO "identity_users" VALUES('usr_70a68a58f8e65b0f13ffe85aac1b959f','operator@example.com','Operator',NULL,'$argon2id$v=19$m=65536,t=3,p=4$fI/wkF6QYUJwEgaUDlmnfQ$JWB5qbnE35SHC667cgarkbqVQABKsdkdT9QF2jc0/5M',0,1,1798679845549,1798679845549);
INSERT INTO "identity_users" VALUES('usr_bdbfe87be166e31ee860252813545552','clerk@example.com','clerk',NULL,'$argon2id$v=19$m=65536,t=3,p=4$RPPOz45bJbh64AfjUTmWVQ$hVQpku97+gHkWo4IGcUuuC6g63Jwe2dgP5BfV6a2VII',1,0,1798679850079,1798679850079);
INSERT INTO "identity_users" VALUES('usr_956308f005fcefdbf606502d005d4cfb','cashier@example.com','cashier',NULL,'$argon2id$v=19$m=65536,t=3,p=4$FFsfi3bsK+EEtDsypJgYlw$Nt3VdHyLecBpl1rVF/BYb7h8RIjabHTchyNK7eGTWbg',1,0,1798679851418,1798679851418);
CREATE TABLE identity_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT identity_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "identity_version" VALUES('0001');
CREATE INDEX ix_identity_sessions_expires_at ON identity_sessions (expires_at);
CREATE INDEX ix_identity_sessions_user_id ON identity_sessions (user_id);
CREATE INDEX ix_identity_failures_failed_at ON identity_failures (failed_at);
CREATE INDEX ix_identity_members_organization_id ON identity_members (organization_id);
CREATE INDEX ix_identity_invitations_email ON identity_invitations (email);
CREATE INDEX ix_identity_invitations_organization_id ON identity_invitations (organization_id);
CREATE INDEX ix_identity_api_keys_user_id ON identity_api_keys (user_id);
CREATE INDEX ix_identity_grants_organization_id ON identity_grants (organization_id);
CREATE INDEX ix_identity_grants_user_id ON identity_grants (user_id);
CREATE INDEX ix_identity_audit_action ON identity_audit (action, id);
COMMIT;
