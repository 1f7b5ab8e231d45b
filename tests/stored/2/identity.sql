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
INSERT INTO "identity_api_keys" VALUES('key_824545b9f3efdc9cc9046b4fa0776954','e59bd47698cec430d22dae89e2e3d5009678f818b46be316b826dc9d56024bf5','osk_bnrCF_dH','desk','usr_95de66c542b1ed29d9e003c1e170714a','org_38a35f910553cc8959a770e6f2a856d8',1798731087586,NULL);
INSERT INTO "identity_api_keys" VALUES('key_c35422a48c8e4bad64e05ae2a5e42d88','0c0b8e6f38f570fb8b472517d1e39599b9fb84ff94f466c015b7cbd8102b1c07','osk_if4tObvy','API key','usr_3f8a1bf170f1b6b4efa1bb5fc571e426','org_d9ccf827a23acc12cea04a6ad6309d50',1798731090674,NULL);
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
INSERT INTO "identity_audit" VALUES(1,1798731085510,'user_created',NULL,'usr_e64d66b05c83a62f728cc348df696db0',NULL,'{"email":"operator@example.com"}');
INSERT INTO "identity_audit" VALUES(2,1798731086076,'signed_in','usr_e64d66b05c83a62f728cc348df696db0','usr_e64d66b05c83a62f728cc348df696db0',NULL,'{"sessionId":"ses_cdc7d07de0ed52485cb424147901c362"}');
INSERT INTO "identity_audit" VALUES(3,1798731086092,'organization_created','usr_e64d66b05c83a62f728cc348df696db0',NULL,'org_default','{"name":"south"}');
INSERT INTO "identity_audit" VALUES(4,1798731086094,'member_added','usr_e64d66b05c83a62f728cc348df696db0','usr_e64d66b05c83a62f728cc348df696db0','org_default','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(5,1798731086906,'organization_created','usr_e64d66b05c83a62f728cc348df696db0',NULL,'org_38a35f910553cc8959a770e6f2a856d8','{"name":"north"}');
INSERT INTO "identity_audit" VALUES(6,1798731086910,'member_added','usr_e64d66b05c83a62f728cc348df696db0','usr_e64d66b05c83a62f728cc348df696db0','org_38a35f910553cc8959a770e6f2a856d8','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(7,1798731087283,'user_created','usr_e64d66b05c83a62f728cc348df696db0','usr_95de66c542b1ed29d9e003c1e170714a',NULL,'{"email":"clerk@example.com"}');
INSERT INTO "identity_audit" VALUES(8,1798731087373,'signed_in','usr_95de66c542b1ed29d9e003c1e170714a','usr_95de66c542b1ed29d9e003c1e170714a',NULL,'{"sessionId":"ses_bca2e0ea1c06134a6bd489d5c429d7c8"}');
INSERT INTO "identity_audit" VALUES(9,1798731087378,'member_added','usr_e64d66b05c83a62f728cc348df696db0','usr_95de66c542b1ed29d9e003c1e170714a','org_38a35f910553cc8959a770e6f2a856d8','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(10,1798731087387,'grant_created','usr_e64d66b05c83a62f728cc348df696db0','usr_95de66c542b1ed29d9e003c1e170714a','org_38a35f910553cc8959a770e6f2a856d8','{"grantId":"grant_41ad4bb0441bc1acffc234b9bebb822d","type":"permission","name":"library_desk"}');
INSERT INTO "identity_audit" VALUES(11,1798731087479,'user_created','usr_e64d66b05c83a62f728cc348df696db0','usr_81200babba7db74b93024eec4650e1bc',NULL,'{"email":"cashier@example.com"}');
INSERT INTO "identity_audit" VALUES(12,1798731087572,'signed_in','usr_81200babba7db74b93024eec4650e1bc','usr_81200babba7db74b93024eec4650e1bc',NULL,'{"sessionId":"ses_1ece6683d9a38b2f827522643d92e10e"}');
INSERT INTO "identity_audit" VALUES(13,1798731087575,'member_added','usr_e64d66b05c83a62f728cc348df696db0','usr_81200babba7db74b93024eec4650e1bc','org_default','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(14,1798731087581,'grant_created','usr_e64d66b05c83a62f728cc348df696db0','usr_81200babba7db74b93024eec4650e1bc','org_default','{"grantId":"grant_40fd4946f0f54ee3e35b20979565eea7","type":"position","name":"fines_cashier"}');
INSERT INTO "identity_audit" VALUES(15,1798731087583,'quota_changed','usr_e64d66b05c83a62f728cc348df696db0',NULL,'org_default','{"quotaBytes":5000000}');
INSERT INTO "identity_audit" VALUES(16,1798731087588,'key_created','usr_95de66c542b1ed29d9e003c1e170714a','usr_95de66c542b1ed29d9e003c1e170714a','org_38a35f910553cc8959a770e6f2a856d8','{"keyId":"key_824545b9f3efdc9cc9046b4fa0776954"}');
INSERT INTO "identity_audit" VALUES(17,1798731087709,'user_created','usr_e64d66b05c83a62f728cc348df696db0','usr_927342e7035ed8c92ca4843e7938edc2',NULL,'{"email":"owner@example.com"}');
INSERT INTO "identity_audit" VALUES(18,1798731087796,'signed_in','usr_927342e7035ed8c92ca4843e7938edc2','usr_927342e7035ed8c92ca4843e7938edc2',NULL,'{"sessionId":"ses_0c8d13ec5bc63dcf6bbb8a00c3fa2929"}');
INSERT INTO "identity_audit" VALUES(19,1798731087802,'organization_created','usr_927342e7035ed8c92ca4843e7938edc2',NULL,'org_d9ccf827a23acc12cea04a6ad6309d50','{"name":"east"}');
INSERT INTO "identity_audit" VALUES(20,1798731087802,'member_added','usr_927342e7035ed8c92ca4843e7938edc2','usr_927342e7035ed8c92ca4843e7938edc2','org_d9ccf827a23acc12cea04a6ad6309d50','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(21,1798731087890,'user_created','usr_e64d66b05c83a62f728cc348df696db0','usr_bd56bd3337da476b62ba38892e61a6b6',NULL,'{"email":"lead@example.com"}');
INSERT INTO "identity_audit" VALUES(22,1798731087983,'signed_in','usr_bd56bd3337da476b62ba38892e61a6b6','usr_bd56bd3337da476b62ba38892e61a6b6',NULL,'{"sessionId":"ses_c368aa57e6a036e5ad1f7bad65d0002e"}');
INSERT INTO "identity_audit" VALUES(23,1798731087986,'member_added','usr_e64d66b05c83a62f728cc348df696db0','usr_bd56bd3337da476b62ba38892e61a6b6','org_d9ccf827a23acc12cea04a6ad6309d50','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(24,1798731088077,'user_created','usr_e64d66b05c83a62f728cc348df696db0','usr_76b485e53340737129ffb7f7f5c916f6',NULL,'{"email":"rep@example.com"}');
INSERT INTO "identity_audit" VALUES(25,1798731088167,'signed_in','usr_76b485e53340737129ffb7f7f5c916f6','usr_76b485e53340737129ffb7f7f5c916f6',NULL,'{"sessionId":"ses_bf17f5a870cea9046c57b149f8482ff4"}');
INSERT INTO "identity_audit" VALUES(26,1798731088171,'member_added','usr_e64d66b05c83a62f728cc348df696db0','usr_76b485e53340737129ffb7f7f5c916f6','org_d9ccf827a23acc12cea04a6ad6309d50','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(27,1798731088179,'grant_created','usr_927342e7035ed8c92ca4843e7938edc2','usr_bd56bd3337da476b62ba38892e61a6b6','org_d9ccf827a23acc12cea04a6ad6309d50','{"grantId":"grant_2cb7293c1969735099c9c404ad3be547","type":"permission","name":"sales"}');
INSERT INTO "identity_audit" VALUES(28,1798731088184,'unit_created','usr_927342e7035ed8c92ca4843e7938edc2',NULL,'org_d9ccf827a23acc12cea04a6ad6309d50','{"unitId":"unit_bb186d534839283b59cc02ff4602b935","code":"field","name":"field","parentId":null}');
INSERT INTO "identity_audit" VALUES(29,1798731088191,'team_created','usr_927342e7035ed8c92ca4843e7938edc2',NULL,'org_d9ccf827a23acc12cea04a6ad6309d50','{"teamId":"team_e04c60e55b8c70363ddc07abf74e184f","name":"closers"}');
INSERT INTO "identity_audit" VALUES(30,1798731088197,'team_member_added','usr_927342e7035ed8c92ca4843e7938edc2','usr_bd56bd3337da476b62ba38892e61a6b6','org_d9ccf827a23acc12cea04a6ad6309d50','{"teamId":"team_e04c60e55b8c70363ddc07abf74e184f","name":"closers"}');
INSERT INTO "identity_audit" VALUES(31,1798731088204,'member_placed','usr_927342e7035ed8c92ca4843e7938edc2','usr_76b485e53340737129ffb7f7f5c916f6','org_d9ccf827a23acc12cea04a6ad6309d50','{"managerId":"usr_bd56bd3337da476b62ba38892e61a6b6","unitId":null}');
INSERT INTO "identity_audit" VALUES(32,1798731088210,'member_placed','usr_927342e7035ed8c92ca4843e7938edc2','usr_76b485e53340737129ffb7f7f5c916f6','org_d9ccf827a23acc12cea04a6ad6309d50','{"managerId":"usr_bd56bd3337da476b62ba38892e61a6b6","unitId":"unit_bb186d534839283b59cc02ff4602b935"}');
INSERT INTO "identity_audit" VALUES(33,1798731088210,'member_placed','usr_927342e7035ed8c92ca4843e7938edc2','usr_bd56bd3337da476b62ba38892e61a6b6','org_d9ccf827a23acc12cea04a6ad6309d50','{"managerId":null,"unitId":"unit_bb186d534839283b59cc02ff4602b935"}');
INSERT INTO "identity_audit" VALUES(34,1798731090662,'service_account_created','usr_927342e7035ed8c92ca4843e7938edc2','usr_3f8a1bf170f1b6b4efa1bb5fc571e426','org_d9ccf827a23acc12cea04a6ad6309d50','{"name":"sync"}');
INSERT INTO "identity_audit" VALUES(35,1798731090663,'member_added','usr_927342e7035ed8c92ca4843e7938edc2','usr_3f8a1bf170f1b6b4efa1bb5fc571e426','org_d9ccf827a23acc12cea04a6ad6309d50','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(36,1798731090668,'grant_created','usr_927342e7035ed8c92ca4843e7938edc2','usr_3f8a1bf170f1b6b4efa1bb5fc571e426','org_d9ccf827a23acc12cea04a6ad6309d50','{"grantId":"grant_7723f90d14a6f911c2f3cc67f130ed8d","type":"permission","name":"sales"}');
INSERT INTO "identity_audit" VALUES(37,1798731090674,'key_created','usr_927342e7035ed8c92ca4843e7938edc2','usr_3f8a1bf170f1b6b4efa1bb5fc571e426','org_d9ccf827a23acc12cea04a6ad6309d50','{"keyId":"key_c35422a48c8e4bad64e05ae2a5e42d88"}');
INSERT INTO "identity_audit" VALUES(38,1798731090780,'two_factor_enabled','usr_bd56bd3337da476b62ba38892e61a6b6','usr_bd56bd3337da476b62ba38892e61a6b6',NULL,'{}');
INSERT INTO "identity_audit" VALUES(39,1798731092643,'organization_created','usr_76b485e53340737129ffb7f7f5c916f6',NULL,'org_a8803d141b116e09f09f81441e5fc95c','{"name":"west"}');
INSERT INTO "identity_audit" VALUES(40,1798731092644,'member_added','usr_76b485e53340737129ffb7f7f5c916f6','usr_76b485e53340737129ffb7f7f5c916f6','org_a8803d141b116e09f09f81441e5fc95c','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(41,1798731092650,'organization_suspended','usr_e64d66b05c83a62f728cc348df696db0',NULL,'org_a8803d141b116e09f09f81441e5fc95c','{}');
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
INSERT INTO "identity_factors" VALUES('usr_bd56bd3337da476b62ba38892e61a6b6','8CPcpQCCuBdY0gBDfBT8Fk3eItkPxcmz8T/Z6qjViu8chD3yFbjQsa3Kdj7fZc+gvsP189dAs43GRo54mxbdyUDRhKI=','4a026e51925224824769429b5e2fda617e9f6b51f46a9199e3e6587095642095 5804609a1c69cecda72a032875bdf765685658e9b31bfe59c840d76c6d2d62c5 d4676ed0576497b836c3aaad820cc2ddb59f5005536376efefa3c3bd0cd073b6 49dc9c9bb5d222d5851a23ae12b301f6f3b6382a1847ade8942cbeb2e20b5d4a 53cca4aae32efe0a614bc66444679fdc053c4ccfe6e22e34be12f8e04c02b3ac 1c8d44f7ffba7fc04d0b886091f4e7942f1ae0c407bf589b70ead07adcbda6ca b5e2d61b8414778f26024855a1084da9dfb0d3bae9aad3d35c0dcaf36579122d 5e6ae2837847dd7ece56461a54719f097076dad268a501572d9d61ddca2c4975 a6cefa1001cfa36105c917c96fe76a37edb2c793b0c9e231f2a2676eae3f8a51 26f3fc83b21a9a3c0d5b50e71f9ac3b605e6b65f650de6368713058a35122f33',59957703,0,NULL);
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
INSERT INTO "identity_grants" VALUES('grant_41ad4bb0441bc1acffc234b9bebb822d','usr_95de66c542b1ed29d9e003c1e170714a','org_38a35f910553cc8959a770e6f2a856d8','permission','library_desk','d520d434859dfb0a',NULL,NULL,'usr_e64d66b05c83a62f728cc348df696db0',1798731087386,NULL);
INSERT INTO "identity_grants" VALUES('grant_40fd4946f0f54ee3e35b20979565eea7','usr_81200babba7db74b93024eec4650e1bc','org_default','position','fines_cashier','6d756f2b45cd7cfb',NULL,NULL,'usr_e64d66b05c83a62f728cc348df696db0',1798731087581,NULL);
INSERT INTO "identity_grants" VALUES('grant_2cb7293c1969735099c9c404ad3be547','usr_bd56bd3337da476b62ba38892e61a6b6','org_d9ccf827a23acc12cea04a6ad6309d50','permission','sales','dcf14b15a465134c',NULL,NULL,'usr_927342e7035ed8c92ca4843e7938edc2',1798731088179,'admin');
INSERT INTO "identity_grants" VALUES('grant_7723f90d14a6f911c2f3cc67f130ed8d','usr_3f8a1bf170f1b6b4efa1bb5fc571e426','org_d9ccf827a23acc12cea04a6ad6309d50','permission','sales','dcf14b15a465134c',NULL,NULL,'usr_927342e7035ed8c92ca4843e7938edc2',1798731090667,'admin');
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
INSERT INTO "identity_members" VALUES('mem_838f2cb336b6b534d388bb904768b4ef','usr_e64d66b05c83a62f728cc348df696db0','org_default','owner',1798731086093,0);
INSERT INTO "identity_members" VALUES('mem_358672b9bb9a8fd00001ebb227120765','usr_e64d66b05c83a62f728cc348df696db0','org_38a35f910553cc8959a770e6f2a856d8','owner',1798731086909,0);
INSERT INTO "identity_members" VALUES('mem_3c87d3d624df75869837be654f9f7024','usr_95de66c542b1ed29d9e003c1e170714a','org_38a35f910553cc8959a770e6f2a856d8','member',1798731087378,0);
INSERT INTO "identity_members" VALUES('mem_5a700ab76f373dd1f8dafb5a58d855f8','usr_81200babba7db74b93024eec4650e1bc','org_default','member',1798731087575,0);
INSERT INTO "identity_members" VALUES('mem_b658fed96631989c5bb264539997d612','usr_927342e7035ed8c92ca4843e7938edc2','org_d9ccf827a23acc12cea04a6ad6309d50','owner',1798731087802,0);
INSERT INTO "identity_members" VALUES('mem_fc003d27a9f91940bd069eec3c22f6d2','usr_bd56bd3337da476b62ba38892e61a6b6','org_d9ccf827a23acc12cea04a6ad6309d50','member',1798731087986,0);
INSERT INTO "identity_members" VALUES('mem_81a55ca6c4a817ce34aced42f5060f50','usr_76b485e53340737129ffb7f7f5c916f6','org_d9ccf827a23acc12cea04a6ad6309d50','member',1798731088170,0);
INSERT INTO "identity_members" VALUES('mem_b11cd9c2c48b4541ae1e636e5763749f','usr_3f8a1bf170f1b6b4efa1bb5fc571e426','org_d9ccf827a23acc12cea04a6ad6309d50','member',1798731090662,0);
INSERT INTO "identity_members" VALUES('mem_298d0c8e2b7bd804641cabe094d48142','usr_76b485e53340737129ffb7f7f5c916f6','org_a8803d141b116e09f09f81441e5fc95c','owner',1798731092643,0);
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
INSERT INTO "identity_organizations" VALUES('org_default','south','south',NULL,NULL,1798731086091,NULL,5000000,'UTC',NULL,'active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_38a35f910553cc8959a770e6f2a856d8','north','north',NULL,NULL,1798731086906,NULL,NULL,'UTC',NULL,'active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_d9ccf827a23acc12cea04a6ad6309d50','east','east',NULL,NULL,1798731087801,'usr_927342e7035ed8c92ca4843e7938edc2',1073741824,'UTC','15e963838c4fb83c2a087ff7','active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_a8803d141b116e09f09f81441e5fc95c','west','west',NULL,NULL,1798731092643,'usr_76b485e53340737129ffb7f7f5c916f6',1073741824,'UTC',NULL,'suspended',1798731092650,NULL);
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
INSERT INTO "identity_reporting_lines" VALUES('org_d9ccf827a23acc12cea04a6ad6309d50','usr_76b485e53340737129ffb7f7f5c916f6','usr_bd56bd3337da476b62ba38892e61a6b6');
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
INSERT INTO "identity_sessions" VALUES('ses_cdc7d07de0ed52485cb424147901c362','beaa07d1d0949fe99abbbd9e0c98079c96d4d6cc7119c3a0bbe8c54446e356ac','usr_e64d66b05c83a62f728cc348df696db0','org_38a35f910553cc8959a770e6f2a856d8',1798731086073,1799335886073);
INSERT INTO "identity_sessions" VALUES('ses_bca2e0ea1c06134a6bd489d5c429d7c8','452118f682132db432ba7b2a0ac72688c63789b5f093483a7a82d3773f24c5a0','usr_95de66c542b1ed29d9e003c1e170714a','org_38a35f910553cc8959a770e6f2a856d8',1798731087372,1799335887372);
INSERT INTO "identity_sessions" VALUES('ses_1ece6683d9a38b2f827522643d92e10e','498fee9f01deee1380f4f537160cdaff602cbf1801113d08344ed4582755d37c','usr_81200babba7db74b93024eec4650e1bc','org_default',1798731087571,1799335887571);
INSERT INTO "identity_sessions" VALUES('ses_0c8d13ec5bc63dcf6bbb8a00c3fa2929','e4b196c9809090194951d4bc264e3ce0f79ef9933832d49a8716628e114994fa','usr_927342e7035ed8c92ca4843e7938edc2','org_d9ccf827a23acc12cea04a6ad6309d50',1798731087795,1799335887795);
INSERT INTO "identity_sessions" VALUES('ses_c368aa57e6a036e5ad1f7bad65d0002e','539de050419e6c1e091bb72b05ac6f823c798694b19f2c1f82bff4997b81504a','usr_bd56bd3337da476b62ba38892e61a6b6','org_d9ccf827a23acc12cea04a6ad6309d50',1798731087982,1799335887982);
INSERT INTO "identity_sessions" VALUES('ses_bf17f5a870cea9046c57b149f8482ff4','ec633321f790ce8d6bd8730a1d68e9f51b08b70e42a663d368ada8dd0a611b51','usr_76b485e53340737129ffb7f7f5c916f6','org_a8803d141b116e09f09f81441e5fc95c',1798731088166,1799335888166);
CREATE TABLE identity_sources (
	digest TEXT NOT NULL, 
	source TEXT NOT NULL, 
	signed_in_at BIGINT NOT NULL, 
	PRIMARY KEY (digest, source)
);
INSERT INTO "identity_sources" VALUES('5da87e12d60dd043031d0cddabe2311aaeaa53da77260be215b51cdc194cce0e','127.0.0.1',1798731086071);
INSERT INTO "identity_sources" VALUES('abf4a998922cc0998eca3e882035ef90437fc096c88a7fd806377571f90ada54','127.0.0.1',1798731087371);
INSERT INTO "identity_sources" VALUES('e1c299b55a04de859579c759736a467b60186f8dea25977b0423fad83983366d','127.0.0.1',1798731087570);
INSERT INTO "identity_sources" VALUES('c8cd3c6427301eaf6665bccacd65ddb614527acc843a15463e3faba57124c351','127.0.0.1',1798731087794);
INSERT INTO "identity_sources" VALUES('56bfa5ab0529cfaa3b1651debdbf3c786065efb7e12f85cc321c0bb51693ad59','127.0.0.1',1798731088165);
INSERT INTO "identity_sources" VALUES('9fbdefe2837a03c9225be80e741f316f4d174d1732b719b6abb6477efc1ae9d2','127.0.0.1',1798731090770);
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
INSERT INTO "identity_team_members" VALUES('tmem_30553cf8b1b54063e0b29dc05329c633','org_d9ccf827a23acc12cea04a6ad6309d50','usr_bd56bd3337da476b62ba38892e61a6b6','team_e04c60e55b8c70363ddc07abf74e184f',1798731088197);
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
INSERT INTO "identity_teams" VALUES('team_e04c60e55b8c70363ddc07abf74e184f','org_d9ccf827a23acc12cea04a6ad6309d50','closers',1798731088190,1798731088190);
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
INSERT INTO "identity_unit_members" VALUES('org_d9ccf827a23acc12cea04a6ad6309d50','usr_bd56bd3337da476b62ba38892e61a6b6','unit_bb186d534839283b59cc02ff4602b935');
INSERT INTO "identity_unit_members" VALUES('org_d9ccf827a23acc12cea04a6ad6309d50','usr_76b485e53340737129ffb7f7f5c916f6','unit_bb186d534839283b59cc02ff4602b935');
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
INSERT INTO "identity_units" VALUES('unit_bb186d534839283b59cc02ff4602b935','org_d9ccf827a23acc12cea04a6ad6309d50','field','field',NULL);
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
INSERT INTO "identity_users" VALUES('usr_e64d66b05c83a62f728cc348df696db0','operator@example.com','Operator',NULL,'$argon2id$v=19$m=65536,t=3,p=4$qs9J04VNWPSZZSl9D9zCig$AoVAI+U5J1vb1REsVs16Epmj55tzKzX7G28Pu3+Gqf4',0,1,1798731085509,1798731085509,'deployment',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_95de66c542b1ed29d9e003c1e170714a','clerk@example.com','clerk',NULL,'$argon2id$v=19$m=65536,t=3,p=4$5UuPt3592EqJql4HTjV/2g$DIgjQ4PTeU++8DrQOx3pY/4MS3fjNY54ICSS8DYCV40',0,0,1798731087282,1798731087282,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_81200babba7db74b93024eec4650e1bc','cashier@example.com','cashier',NULL,'$argon2id$v=19$m=65536,t=3,p=4$mN+4mtPblKQJpFJtuCtPSA$YDCQGB/GhHICEnJiFVFNF9kCtrQaLHiUfLx+47G/nF0',0,0,1798731087479,1798731087479,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_927342e7035ed8c92ca4843e7938edc2','owner@example.com','owner',NULL,'$argon2id$v=19$m=65536,t=3,p=4$w5Hp9sBSd3CRaYb90T2pbw$YdNtKKtS63QyUumPJFCn0pr9I2rUXBIcJSgmgXz3DXg',0,0,1798731087709,1798731087709,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_bd56bd3337da476b62ba38892e61a6b6','lead@example.com','lead',NULL,'$argon2id$v=19$m=65536,t=3,p=4$gr+L9W3dXXsmglfTeFdaFQ$POVQafReVxTJ+nDyQo3askv2qqmlnRznCGVUx03zErc',0,0,1798731087890,1798731090781,'administrator',NULL,NULL,NULL,NULL,NULL,1);
INSERT INTO "identity_users" VALUES('usr_76b485e53340737129ffb7f7f5c916f6','rep@example.com','rep',NULL,'$argon2id$v=19$m=65536,t=3,p=4$IMUz+/sxRkEmyNDcjdZsBA$SFQuPPQwpxySPXKJSy7lNGFGFxEDrQA+X+kx0DWuDfE',0,0,1798731088076,1798731088076,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_3f8a1bf170f1b6b4efa1bb5fc571e426','usr_3f8a1bf170f1b6b4efa1bb5fc571e426@service.invalid','sync',NULL,'',0,0,1798731090658,1798731090658,'service',NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE identity_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT identity_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "identity_version" VALUES('0010');
CREATE INDEX ix_identity_sessions_user_id ON identity_sessions (user_id);
CREATE INDEX ix_identity_sessions_expires_at ON identity_sessions (expires_at);
CREATE INDEX ix_identity_failures_digest ON identity_failures (digest);
CREATE INDEX ix_identity_failures_failed_at ON identity_failures (failed_at);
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
CREATE INDEX ix_identity_outbox_mailbox ON identity_outbox (mailbox);
CREATE INDEX ix_identity_outbox_requester ON identity_outbox (requester);
CREATE INDEX ix_identity_outbox_due_at ON identity_outbox (due_at);
CREATE INDEX ix_identity_outbox_created_at ON identity_outbox (created_at);
CREATE INDEX ix_identity_provider_links_user_id ON identity_provider_links (user_id);
CREATE INDEX ix_identity_organizations_due_at ON identity_organizations (due_at);
CREATE INDEX ix_identity_audit_user ON identity_audit (user_id, id);
COMMIT;
