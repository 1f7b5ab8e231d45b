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
INSERT INTO "identity_api_keys" VALUES('key_a39bde9958b71650b858305b617a6790','c0f2bc3811abbe16c048521c577ac8b60dbc0dd3375a54b70091713e07600da4','osk_Wz6uFLwL','desk','usr_64375a67d638777302a4dad71b8a34d1','org_74a74ffcc6dc369622f82bc965d3763b',1798723873821,NULL);
INSERT INTO "identity_api_keys" VALUES('key_353213adea92d20e9cfe5f628e795e11','7a0de09e16a8b4673adf8789d6f76fbca2ba7baa85f4920154bac3bc4b6a40ec','osk_Kw40pk5t','API key','usr_6a2862360b41e99de0dc08dde777c75f','org_e479baabd6003168cdda413edfc8b106',1798723885587,NULL);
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
INSERT INTO "identity_audit" VALUES(1,1798723855398,'user_created',NULL,'usr_c9c650e7e45b8cd5119c73d495ec7f09',NULL,'{"email":"operator@example.com"}');
INSERT INTO "identity_audit" VALUES(2,1798723863760,'signed_in','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_c9c650e7e45b8cd5119c73d495ec7f09',NULL,'{"sessionId":"ses_6fcf18dbaa7a41bc892eae5886fd1735"}');
INSERT INTO "identity_audit" VALUES(3,1798723863827,'organization_created','usr_c9c650e7e45b8cd5119c73d495ec7f09',NULL,'org_default','{"name":"south"}');
INSERT INTO "identity_audit" VALUES(4,1798723863843,'member_added','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_c9c650e7e45b8cd5119c73d495ec7f09','org_default','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(5,1798723866676,'organization_created','usr_c9c650e7e45b8cd5119c73d495ec7f09',NULL,'org_74a74ffcc6dc369622f82bc965d3763b','{"name":"north"}');
INSERT INTO "identity_audit" VALUES(6,1798723866677,'member_added','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_c9c650e7e45b8cd5119c73d495ec7f09','org_74a74ffcc6dc369622f82bc965d3763b','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(7,1798723870435,'user_created','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_64375a67d638777302a4dad71b8a34d1',NULL,'{"email":"clerk@example.com"}');
INSERT INTO "identity_audit" VALUES(8,1798723871512,'signed_in','usr_64375a67d638777302a4dad71b8a34d1','usr_64375a67d638777302a4dad71b8a34d1',NULL,'{"sessionId":"ses_17e2cb6acc703d0da266a9f7005f8bcf"}');
INSERT INTO "identity_audit" VALUES(9,1798723871569,'member_added','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_64375a67d638777302a4dad71b8a34d1','org_74a74ffcc6dc369622f82bc965d3763b','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(10,1798723871633,'grant_created','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_64375a67d638777302a4dad71b8a34d1','org_74a74ffcc6dc369622f82bc965d3763b','{"grantId":"grant_3080fc742add956962905655ac76f18a","type":"permission","name":"library_desk"}');
INSERT INTO "identity_audit" VALUES(11,1798723872566,'user_created','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_6d1274098366fb2af215a16dc7233de8',NULL,'{"email":"cashier@example.com"}');
INSERT INTO "identity_audit" VALUES(12,1798723873721,'signed_in','usr_6d1274098366fb2af215a16dc7233de8','usr_6d1274098366fb2af215a16dc7233de8',NULL,'{"sessionId":"ses_f53ceca2a0bb92f39277a0a4850c2052"}');
INSERT INTO "identity_audit" VALUES(13,1798723873746,'member_added','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_6d1274098366fb2af215a16dc7233de8','org_default','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(14,1798723873781,'grant_created','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_6d1274098366fb2af215a16dc7233de8','org_default','{"grantId":"grant_7cbd9877e5b8511b784a5d6d4344eb3c","type":"position","name":"fines_cashier"}');
INSERT INTO "identity_audit" VALUES(15,1798723873802,'quota_changed','usr_c9c650e7e45b8cd5119c73d495ec7f09',NULL,'org_default','{"quotaBytes":5000000}');
INSERT INTO "identity_audit" VALUES(16,1798723873838,'key_created','usr_64375a67d638777302a4dad71b8a34d1','usr_64375a67d638777302a4dad71b8a34d1','org_74a74ffcc6dc369622f82bc965d3763b','{"keyId":"key_a39bde9958b71650b858305b617a6790"}');
INSERT INTO "identity_audit" VALUES(17,1798723875214,'user_created','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_88453bc3aad20e6ec8dba2033814ddc4',NULL,'{"email":"owner@example.com"}');
INSERT INTO "identity_audit" VALUES(18,1798723876414,'signed_in','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_88453bc3aad20e6ec8dba2033814ddc4',NULL,'{"sessionId":"ses_6e8693d65a8293b7a022156cb372a7ed"}');
INSERT INTO "identity_audit" VALUES(19,1798723876468,'organization_created','usr_88453bc3aad20e6ec8dba2033814ddc4',NULL,'org_e479baabd6003168cdda413edfc8b106','{"name":"east"}');
INSERT INTO "identity_audit" VALUES(20,1798723876476,'member_added','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_88453bc3aad20e6ec8dba2033814ddc4','org_e479baabd6003168cdda413edfc8b106','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(21,1798723877621,'user_created','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_f587f2296d9ca1a116e641d2ae0b6218',NULL,'{"email":"lead@example.com"}');
INSERT INTO "identity_audit" VALUES(22,1798723878564,'signed_in','usr_f587f2296d9ca1a116e641d2ae0b6218','usr_f587f2296d9ca1a116e641d2ae0b6218',NULL,'{"sessionId":"ses_7551248646dacf69336e79bac3109c3d"}');
INSERT INTO "identity_audit" VALUES(23,1798723878603,'member_added','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_f587f2296d9ca1a116e641d2ae0b6218','org_e479baabd6003168cdda413edfc8b106','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(24,1798723879663,'user_created','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_cc5249967181d88ee85b55221391c98e',NULL,'{"email":"rep@example.com"}');
INSERT INTO "identity_audit" VALUES(25,1798723880722,'signed_in','usr_cc5249967181d88ee85b55221391c98e','usr_cc5249967181d88ee85b55221391c98e',NULL,'{"sessionId":"ses_517afadac70532c1cd7f4104163daba6"}');
INSERT INTO "identity_audit" VALUES(26,1798723880751,'member_added','usr_c9c650e7e45b8cd5119c73d495ec7f09','usr_cc5249967181d88ee85b55221391c98e','org_e479baabd6003168cdda413edfc8b106','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(27,1798723880797,'grant_created','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_f587f2296d9ca1a116e641d2ae0b6218','org_e479baabd6003168cdda413edfc8b106','{"grantId":"grant_8897b0973fcbf7f95866f5ad60fdc81c","type":"permission","name":"sales"}');
INSERT INTO "identity_audit" VALUES(28,1798723880828,'unit_created','usr_88453bc3aad20e6ec8dba2033814ddc4',NULL,'org_e479baabd6003168cdda413edfc8b106','{"unitId":"unit_c2cfc37605e46396b8524b83452d4f38","code":"field","name":"field","parentId":null}');
INSERT INTO "identity_audit" VALUES(29,1798723880893,'team_created','usr_88453bc3aad20e6ec8dba2033814ddc4',NULL,'org_e479baabd6003168cdda413edfc8b106','{"teamId":"team_a0433ec0ab68cd33bf20b5910069ff9e","name":"closers"}');
INSERT INTO "identity_audit" VALUES(30,1798723880973,'team_member_added','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_f587f2296d9ca1a116e641d2ae0b6218','org_e479baabd6003168cdda413edfc8b106','{"teamId":"team_a0433ec0ab68cd33bf20b5910069ff9e","name":"closers"}');
INSERT INTO "identity_audit" VALUES(31,1798723881022,'member_placed','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_cc5249967181d88ee85b55221391c98e','org_e479baabd6003168cdda413edfc8b106','{"managerId":"usr_f587f2296d9ca1a116e641d2ae0b6218","unitId":null}');
INSERT INTO "identity_audit" VALUES(32,1798723881049,'member_placed','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_cc5249967181d88ee85b55221391c98e','org_e479baabd6003168cdda413edfc8b106','{"managerId":"usr_f587f2296d9ca1a116e641d2ae0b6218","unitId":"unit_c2cfc37605e46396b8524b83452d4f38"}');
INSERT INTO "identity_audit" VALUES(33,1798723881049,'member_placed','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_f587f2296d9ca1a116e641d2ae0b6218','org_e479baabd6003168cdda413edfc8b106','{"managerId":null,"unitId":"unit_c2cfc37605e46396b8524b83452d4f38"}');
INSERT INTO "identity_audit" VALUES(34,1798723885522,'service_account_created','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_6a2862360b41e99de0dc08dde777c75f','org_e479baabd6003168cdda413edfc8b106','{"name":"sync"}');
INSERT INTO "identity_audit" VALUES(35,1798723885524,'member_added','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_6a2862360b41e99de0dc08dde777c75f','org_e479baabd6003168cdda413edfc8b106','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(36,1798723885562,'grant_created','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_6a2862360b41e99de0dc08dde777c75f','org_e479baabd6003168cdda413edfc8b106','{"grantId":"grant_a733c9b90d80e0af0a382921bb84469a","type":"permission","name":"sales"}');
INSERT INTO "identity_audit" VALUES(37,1798723885593,'key_created','usr_88453bc3aad20e6ec8dba2033814ddc4','usr_6a2862360b41e99de0dc08dde777c75f','org_e479baabd6003168cdda413edfc8b106','{"keyId":"key_353213adea92d20e9cfe5f628e795e11"}');
INSERT INTO "identity_audit" VALUES(38,1798723886523,'two_factor_enabled','usr_f587f2296d9ca1a116e641d2ae0b6218','usr_f587f2296d9ca1a116e641d2ae0b6218',NULL,'{}');
INSERT INTO "identity_audit" VALUES(39,1798723887102,'organization_created','usr_cc5249967181d88ee85b55221391c98e',NULL,'org_3ada99c878356fc0e976e9bc4ac0f02f','{"name":"west"}');
INSERT INTO "identity_audit" VALUES(40,1798723887110,'member_added','usr_cc5249967181d88ee85b55221391c98e','usr_cc5249967181d88ee85b55221391c98e','org_3ada99c878356fc0e976e9bc4ac0f02f','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(41,1798723887165,'organization_suspended','usr_c9c650e7e45b8cd5119c73d495ec7f09',NULL,'org_3ada99c878356fc0e976e9bc4ac0f02f','{}');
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
CREATE TABLE identity_factors (
	user_id TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	backup_codes TEXT, 
	last_step BIGINT NOT NULL, 
	failures INTEGER NOT NULL, 
	failed_at BIGINT, 
	PRIMARY KEY (user_id), 
	FOREIGN KEY(user_id) REFERENCES identity_users (id)
);
INSERT INTO "identity_factors" VALUES('usr_f587f2296d9ca1a116e641d2ae0b6218','weRlhd4llP6YV2bqQD0BQq1pjnTNGTuJn1CQDOSu57b7tABJIzIYGT/qNLlaSzz4yEk68W+tafOd9RUPktKpBOKRKe0=','323a7994819f0ffa4062cc5d994bc5a2a697229689a619f0b97131a6bd117d6a fc5798a743f6d68480233938075a701751f551509c926bdaca2ff88e03041101 aff19621ba8e41b5115d0b74f7fec62273eca0a3ff1a6051871bf3d335516449 d44b029dfe75792a89ab1b43980627d69198d0c8a9f7b82dd0b48c2ecb75d694 170e4071638136e029146c15e7f4a6423401f29c7c0480bfb67ec1635d06af47 96d0bf301c4c50b5e3bfbbee776fd98cf8e146916c3cdd61c8535ae032ea0ad1 707707dc6a119a376844e1076bb0abe5338eb476294c65c6e6e7207a6b889a38 cb870a6d4d4d3c362adfc79e033a676ff138e5d74325488b08ca7f5fce4f70cb dbacdf327cfa222ec7ddb238a94219ef9ac88bf6aabe6243ede7f1ae44b12f20 9f1fef1b97e5c271654d5ec169579f1c8398df36ae46185c8fa6f0964800b9a4',59957462,0,NULL);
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
	created_at BIGINT NOT NULL, delegation TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(user_id, organization_id) REFERENCES identity_members (user_id, organization_id) ON DELETE CASCADE, 
	FOREIGN KEY(user_id) REFERENCES identity_users (id)
);
INSERT INTO "identity_grants" VALUES('grant_3080fc742add956962905655ac76f18a','usr_64375a67d638777302a4dad71b8a34d1','org_74a74ffcc6dc369622f82bc965d3763b','permission','library_desk','1ebc6a0f7d79bd6b',NULL,NULL,'usr_c9c650e7e45b8cd5119c73d495ec7f09',1798723871618,NULL);
INSERT INTO "identity_grants" VALUES('grant_7cbd9877e5b8511b784a5d6d4344eb3c','usr_6d1274098366fb2af215a16dc7233de8','org_default','position','fines_cashier','69fb4fdc88106bbf',NULL,NULL,'usr_c9c650e7e45b8cd5119c73d495ec7f09',1798723873780,NULL);
INSERT INTO "identity_grants" VALUES('grant_8897b0973fcbf7f95866f5ad60fdc81c','usr_f587f2296d9ca1a116e641d2ae0b6218','org_e479baabd6003168cdda413edfc8b106','permission','sales','0b64564c490380bb',NULL,NULL,'usr_88453bc3aad20e6ec8dba2033814ddc4',1798723880794,'admin');
INSERT INTO "identity_grants" VALUES('grant_a733c9b90d80e0af0a382921bb84469a','usr_6a2862360b41e99de0dc08dde777c75f','org_e479baabd6003168cdda413edfc8b106','permission','sales','0b64564c490380bb',NULL,NULL,'usr_88453bc3aad20e6ec8dba2033814ddc4',1798723885561,'admin');
CREATE TABLE identity_handovers (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	former_owner_id TEXT NOT NULL, 
	new_owner_id TEXT NOT NULL, 
	shared_rows BOOLEAN NOT NULL, 
	started_by TEXT NOT NULL, 
	due_at BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE identity_invitations (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	email TEXT NOT NULL, 
	role TEXT NOT NULL, 
	status TEXT NOT NULL, 
	inviter_id TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, grants TEXT, mailed BOOLEAN DEFAULT 0 NOT NULL, 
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
INSERT INTO "identity_members" VALUES('mem_7c918c341d7c09d97bcb10bcba719356','usr_c9c650e7e45b8cd5119c73d495ec7f09','org_default','owner',1798723863842,0);
INSERT INTO "identity_members" VALUES('mem_2a8080756e707adee93779ef83802377','usr_c9c650e7e45b8cd5119c73d495ec7f09','org_74a74ffcc6dc369622f82bc965d3763b','owner',1798723866677,0);
INSERT INTO "identity_members" VALUES('mem_8e3ba5c726eb79c4ff024996f2dae9d8','usr_64375a67d638777302a4dad71b8a34d1','org_74a74ffcc6dc369622f82bc965d3763b','member',1798723871569,0);
INSERT INTO "identity_members" VALUES('mem_03dc915905dfe92afbe01245318f3432','usr_6d1274098366fb2af215a16dc7233de8','org_default','member',1798723873745,0);
INSERT INTO "identity_members" VALUES('mem_6ae2cb05a99fd501ed13984de4c0df19','usr_88453bc3aad20e6ec8dba2033814ddc4','org_e479baabd6003168cdda413edfc8b106','owner',1798723876475,0);
INSERT INTO "identity_members" VALUES('mem_4dca2fd8a9311c28ef5b015b9845df6f','usr_f587f2296d9ca1a116e641d2ae0b6218','org_e479baabd6003168cdda413edfc8b106','member',1798723878595,0);
INSERT INTO "identity_members" VALUES('mem_2c156ca1b31e668fc00eaab2f52d55b3','usr_cc5249967181d88ee85b55221391c98e','org_e479baabd6003168cdda413edfc8b106','member',1798723880746,0);
INSERT INTO "identity_members" VALUES('mem_9bc0588bd40da7036338a383f01940e6','usr_6a2862360b41e99de0dc08dde777c75f','org_e479baabd6003168cdda413edfc8b106','member',1798723885523,0);
INSERT INTO "identity_members" VALUES('mem_a71861f7c500660bea84f5d4357e9b5e','usr_cc5249967181d88ee85b55221391c98e','org_3ada99c878356fc0e976e9bc4ac0f02f','owner',1798723887110,0);
CREATE TABLE identity_organizations (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	slug TEXT NOT NULL, 
	logo TEXT, 
	metadata TEXT, 
	created_at BIGINT NOT NULL, founder_id TEXT, storage_quota BIGINT, timezone TEXT DEFAULT 'UTC' NOT NULL, hierarchy_version TEXT, state TEXT DEFAULT 'active' NOT NULL, stopped_at BIGINT, due_at BIGINT, 
	PRIMARY KEY (id), 
	UNIQUE (slug)
);
INSERT INTO "identity_organizations" VALUES('org_default','south','south',NULL,NULL,1798723863826,NULL,5000000,'UTC',NULL,'active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_74a74ffcc6dc369622f82bc965d3763b','north','north',NULL,NULL,1798723866676,NULL,NULL,'UTC',NULL,'active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_e479baabd6003168cdda413edfc8b106','east','east',NULL,NULL,1798723876456,'usr_88453bc3aad20e6ec8dba2033814ddc4',1073741824,'UTC','40698c94b2f7df860321a5ec','active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_3ada99c878356fc0e976e9bc4ac0f02f','west','west',NULL,NULL,1798723887102,'usr_cc5249967181d88ee85b55221391c98e',1073741824,'UTC',NULL,'suspended',1798723887165,NULL);
CREATE TABLE identity_outbox (
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	recipient TEXT, 
	mailbox TEXT NOT NULL, 
	requester TEXT NOT NULL, 
	user_id TEXT, 
	organization_id TEXT, 
	subject TEXT, 
	attempts INTEGER NOT NULL, 
	created_at BIGINT NOT NULL, 
	due_at BIGINT, 
	PRIMARY KEY (id)
);
CREATE TABLE identity_provider_links (
	id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	provider TEXT NOT NULL, 
	issuer TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (issuer, subject), 
	FOREIGN KEY(user_id) REFERENCES identity_users (id)
);
CREATE TABLE identity_removals (
	user_id TEXT NOT NULL, 
	due_at BIGINT NOT NULL, 
	PRIMARY KEY (user_id)
);
CREATE TABLE identity_reporting_lines (
	organization_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	manager_id TEXT NOT NULL, 
	PRIMARY KEY (organization_id, user_id), 
	FOREIGN KEY(user_id, organization_id) REFERENCES identity_members (user_id, organization_id) ON DELETE CASCADE, 
	FOREIGN KEY(manager_id, organization_id) REFERENCES identity_members (user_id, organization_id) ON DELETE CASCADE
);
INSERT INTO "identity_reporting_lines" VALUES('org_e479baabd6003168cdda413edfc8b106','usr_cc5249967181d88ee85b55221391c98e','usr_f587f2296d9ca1a116e641d2ae0b6218');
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
INSERT INTO "identity_sessions" VALUES('ses_6fcf18dbaa7a41bc892eae5886fd1735','6affcb0c74af4faa8bd458c1171f8071c458b86434334a8f2fd4ad5634d99c61','usr_c9c650e7e45b8cd5119c73d495ec7f09','org_74a74ffcc6dc369622f82bc965d3763b',1798723863723,1799328663723);
INSERT INTO "identity_sessions" VALUES('ses_17e2cb6acc703d0da266a9f7005f8bcf','7d940342f2e211c267ee398134a3da3a3841bd29b25e1293467d3e6c458eacd2','usr_64375a67d638777302a4dad71b8a34d1','org_74a74ffcc6dc369622f82bc965d3763b',1798723871482,1799328671482);
INSERT INTO "identity_sessions" VALUES('ses_f53ceca2a0bb92f39277a0a4850c2052','c34fbfbddeca8198c1c44155132f0e0a75348550d826d1bd776421881c22f4c6','usr_6d1274098366fb2af215a16dc7233de8','org_default',1798723873713,1799328673713);
INSERT INTO "identity_sessions" VALUES('ses_6e8693d65a8293b7a022156cb372a7ed','ea42a3029bdfdf685261e1aa6642c7092f76d7a1253c6903f8e575ef6b0be445','usr_88453bc3aad20e6ec8dba2033814ddc4','org_e479baabd6003168cdda413edfc8b106',1798723876413,1799328676413);
INSERT INTO "identity_sessions" VALUES('ses_7551248646dacf69336e79bac3109c3d','94e54d5ed7f304d7baa37190a0f5142d140d22c2f85ac89de0ff059fde143b78','usr_f587f2296d9ca1a116e641d2ae0b6218','org_e479baabd6003168cdda413edfc8b106',1798723878555,1799328678555);
INSERT INTO "identity_sessions" VALUES('ses_517afadac70532c1cd7f4104163daba6','98e95777726c4a416879d5c2bf18645da911f40cf0bb14cf94db2ac9a68fee75','usr_cc5249967181d88ee85b55221391c98e','org_3ada99c878356fc0e976e9bc4ac0f02f',1798723880712,1799328680712);
CREATE TABLE identity_sources (
	digest TEXT NOT NULL, 
	source TEXT NOT NULL, 
	signed_in_at BIGINT NOT NULL, 
	PRIMARY KEY (digest, source)
);
INSERT INTO "identity_sources" VALUES('5da87e12d60dd043031d0cddabe2311aaeaa53da77260be215b51cdc194cce0e','127.0.0.1',1798723863713);
INSERT INTO "identity_sources" VALUES('abf4a998922cc0998eca3e882035ef90437fc096c88a7fd806377571f90ada54','127.0.0.1',1798723871467);
INSERT INTO "identity_sources" VALUES('e1c299b55a04de859579c759736a467b60186f8dea25977b0423fad83983366d','127.0.0.1',1798723873701);
INSERT INTO "identity_sources" VALUES('c8cd3c6427301eaf6665bccacd65ddb614527acc843a15463e3faba57124c351','127.0.0.1',1798723876399);
INSERT INTO "identity_sources" VALUES('56bfa5ab0529cfaa3b1651debdbf3c786065efb7e12f85cc321c0bb51693ad59','127.0.0.1',1798723880704);
INSERT INTO "identity_sources" VALUES('9fbdefe2837a03c9225be80e741f316f4d174d1732b719b6abb6477efc1ae9d2','127.0.0.1',1798723886471);
CREATE TABLE identity_team_members (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	team_id TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (organization_id, user_id, team_id), 
	FOREIGN KEY(user_id, organization_id) REFERENCES identity_members (user_id, organization_id) ON DELETE CASCADE, 
	FOREIGN KEY(team_id) REFERENCES identity_teams (id) ON DELETE CASCADE
);
INSERT INTO "identity_team_members" VALUES('tmem_61ae3b70f948e7e3d96fba9c23c3f404','org_e479baabd6003168cdda413edfc8b106','usr_f587f2296d9ca1a116e641d2ae0b6218','team_a0433ec0ab68cd33bf20b5910069ff9e',1798723880972);
CREATE TABLE identity_teams (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (organization_id, name), 
	FOREIGN KEY(organization_id) REFERENCES identity_organizations (id)
);
INSERT INTO "identity_teams" VALUES('team_a0433ec0ab68cd33bf20b5910069ff9e','org_e479baabd6003168cdda413edfc8b106','closers',1798723880887,1798723880887);
CREATE TABLE identity_tokens (
	digest TEXT NOT NULL, 
	purpose TEXT NOT NULL, 
	user_id TEXT, 
	organization_id TEXT, 
	account_state TEXT, 
	subject TEXT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	PRIMARY KEY (digest)
);
CREATE TABLE identity_unit_members (
	organization_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	unit_id TEXT NOT NULL, 
	PRIMARY KEY (organization_id, user_id), 
	FOREIGN KEY(user_id, organization_id) REFERENCES identity_members (user_id, organization_id) ON DELETE CASCADE, 
	FOREIGN KEY(unit_id) REFERENCES identity_units (id) ON DELETE CASCADE
);
INSERT INTO "identity_unit_members" VALUES('org_e479baabd6003168cdda413edfc8b106','usr_f587f2296d9ca1a116e641d2ae0b6218','unit_c2cfc37605e46396b8524b83452d4f38');
INSERT INTO "identity_unit_members" VALUES('org_e479baabd6003168cdda413edfc8b106','usr_cc5249967181d88ee85b55221391c98e','unit_c2cfc37605e46396b8524b83452d4f38');
CREATE TABLE identity_units (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	code TEXT NOT NULL, 
	name TEXT NOT NULL, 
	parent_id TEXT, 
	PRIMARY KEY (id), 
	UNIQUE (organization_id, code), 
	FOREIGN KEY(organization_id) REFERENCES identity_organizations (id)
);
INSERT INTO "identity_units" VALUES('unit_c2cfc37605e46396b8524b83452d4f38','org_e479baabd6003168cdda413edfc8b106','field','field',NULL);
CREATE TABLE identity_users (
	id TEXT NOT NULL, 
	email TEXT NOT NULL, 
	name TEXT NOT NULL, 
	image TEXT, 
	password_hash TEXT NOT NULL, 
	must_change_password BOOLEAN NOT NULL, 
	made_by_deployment BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, origin TEXT DEFAULT 'invitation' NOT NULL, invited_to TEXT, sponsor_id TEXT, banned_until BIGINT, removed_at BIGINT, proved_at BIGINT, two_factor_enabled BOOLEAN DEFAULT 0 NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (email)
);
INSERT INTO "identity_users" VALUES('usr_c9c650e7e45b8cd5119c73d495ec7f09','operator@example.com','Operator',NULL,'$argon2id$v=19$m=65536,t=3,p=4$p4xF5ZbqCInc3WvJyEf06g$d4AjCbRnPmY5ccHkVnDGgoSZ2lfa/gVtbMAg0dOPTcw',0,1,1798723855397,1798723855397,'deployment',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_64375a67d638777302a4dad71b8a34d1','clerk@example.com','clerk',NULL,'$argon2id$v=19$m=65536,t=3,p=4$KsF8vkZz/GhsLFbmntLpXg$95i0r7YFV4ZOCu7n4zTmAYBhnuk9Nadvv0pt0o+ru5o',0,0,1798723870434,1798723870434,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_6d1274098366fb2af215a16dc7233de8','cashier@example.com','cashier',NULL,'$argon2id$v=19$m=65536,t=3,p=4$XArEDHTbaY+fkkqZkZt6UQ$Sala76JFXU19U167q4fw1cUifkehl66esyPxaHcalko',0,0,1798723872566,1798723872566,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_88453bc3aad20e6ec8dba2033814ddc4','owner@example.com','owner',NULL,'$argon2id$v=19$m=65536,t=3,p=4$Ag+6XMYt9b0/20Il4Jxgbw$dTRJyqDuoBoBM972dsyfV0vdI7CFoYZRv/vQtLkHLj0',0,0,1798723875214,1798723875214,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_f587f2296d9ca1a116e641d2ae0b6218','lead@example.com','lead',NULL,'$argon2id$v=19$m=65536,t=3,p=4$0Zsn89XNn3uGy3oiXeSrVw$5ckDXLHSn7GoanEcr8SSi8Qswt+9I8C4FZYpPLMu/q4',0,0,1798723877615,1798723886523,'administrator',NULL,NULL,NULL,NULL,NULL,1);
INSERT INTO "identity_users" VALUES('usr_cc5249967181d88ee85b55221391c98e','rep@example.com','rep',NULL,'$argon2id$v=19$m=65536,t=3,p=4$nPqnx0V0ksNEzTnkGkz2tg$KIgCtcXClgNMjWfQ6+W9EWbDS1STeD6v93WyEtWhOnA',0,0,1798723879663,1798723879663,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_6a2862360b41e99de0dc08dde777c75f','usr_6a2862360b41e99de0dc08dde777c75f@service.invalid','sync',NULL,'',0,0,1798723885502,1798723885502,'service',NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE identity_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT identity_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "identity_version" VALUES('0010');
CREATE INDEX ix_identity_sessions_user_id ON identity_sessions (user_id);
CREATE INDEX ix_identity_sessions_expires_at ON identity_sessions (expires_at);
CREATE INDEX ix_identity_failures_failed_at ON identity_failures (failed_at);
CREATE INDEX ix_identity_failures_digest ON identity_failures (digest);
CREATE INDEX ix_identity_sources_signed_in_at ON identity_sources (signed_in_at);
CREATE INDEX ix_identity_members_organization_id ON identity_members (organization_id);
CREATE INDEX ix_identity_invitations_email ON identity_invitations (email);
CREATE INDEX ix_identity_invitations_organization_id ON identity_invitations (organization_id);
CREATE INDEX ix_identity_api_keys_user_id ON identity_api_keys (user_id);
CREATE INDEX ix_identity_grants_organization_id ON identity_grants (organization_id);
CREATE INDEX ix_identity_grants_user_id ON identity_grants (user_id);
CREATE INDEX ix_identity_audit_action ON identity_audit (action, id);
CREATE INDEX ix_identity_invitations_expires_at ON identity_invitations (expires_at);
CREATE INDEX ix_identity_audit_actor ON identity_audit (actor_id, occurred_at);
CREATE INDEX ix_identity_users_invited_to ON identity_users (invited_to);
CREATE INDEX ix_identity_users_sponsor_id ON identity_users (sponsor_id);
CREATE INDEX ix_identity_organizations_founder_id ON identity_organizations (founder_id);
CREATE INDEX ix_identity_audit_organization ON identity_audit (organization_id, id);
CREATE INDEX ix_identity_api_keys_organization_id ON identity_api_keys (organization_id);
CREATE INDEX ix_identity_handovers_due_at ON identity_handovers (due_at);
CREATE INDEX ix_identity_reporting_lines_manager ON identity_reporting_lines (manager_id, organization_id, user_id);
CREATE INDEX ix_identity_units_parent_id ON identity_units (parent_id);
CREATE INDEX ix_identity_unit_members_unit_id ON identity_unit_members (unit_id);
CREATE INDEX ix_identity_team_members_team_id ON identity_team_members (team_id);
CREATE INDEX ix_identity_tokens_user_id ON identity_tokens (user_id);
CREATE INDEX ix_identity_tokens_expires_at ON identity_tokens (expires_at);
CREATE INDEX ix_identity_outbox_requester ON identity_outbox (requester);
CREATE INDEX ix_identity_outbox_mailbox ON identity_outbox (mailbox);
CREATE INDEX ix_identity_outbox_created_at ON identity_outbox (created_at);
CREATE INDEX ix_identity_outbox_due_at ON identity_outbox (due_at);
CREATE INDEX ix_identity_provider_links_user_id ON identity_provider_links (user_id);
CREATE INDEX ix_identity_organizations_due_at ON identity_organizations (due_at);
CREATE INDEX ix_identity_audit_user ON identity_audit (user_id, id);
COMMIT;
