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
INSERT INTO "identity_api_keys" VALUES('key_4a06314d411925199281e547d6509389','b2b5d1c236010936eba043fa47d2d25ca2f351cd1f87cd0735c5d050aac3625d','osk_1n1yo6Gf','desk','usr_1d20774d86e16377e87570efd5e15fff','org_bc8c16d618a6d8c8c2134ae8f4f232eb',1798713008643,NULL);
INSERT INTO "identity_api_keys" VALUES('key_f5f341e8fa1ea3b08868455d6de01a4f','c78886891f9d81c96e33ddee864d445c03a7b701f3c9b939c416dfc6d20cedba','osk_SvbQash-','API key','usr_492b25a14110912d71a19b99d1bda12c','org_e118e6a88d681c101b087906b6a7a093',1798713015664,NULL);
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
INSERT INTO "identity_audit" VALUES(1,1798713003256,'user_created',NULL,'usr_bfc37c47ce43c773ba20072fc529d5a8',NULL,'{"email":"operator@example.com"}');
INSERT INTO "identity_audit" VALUES(2,1798713004905,'signed_in','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_bfc37c47ce43c773ba20072fc529d5a8',NULL,'{"sessionId":"ses_718054cf3ce8c53f48f076f25ad8838a"}');
INSERT INTO "identity_audit" VALUES(3,1798713004950,'organization_created','usr_bfc37c47ce43c773ba20072fc529d5a8',NULL,'org_default','{"name":"south"}');
INSERT INTO "identity_audit" VALUES(4,1798713004957,'member_added','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_bfc37c47ce43c773ba20072fc529d5a8','org_default','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(5,1798713005790,'organization_created','usr_bfc37c47ce43c773ba20072fc529d5a8',NULL,'org_bc8c16d618a6d8c8c2134ae8f4f232eb','{"name":"north"}');
INSERT INTO "identity_audit" VALUES(6,1798713005793,'member_added','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_bfc37c47ce43c773ba20072fc529d5a8','org_bc8c16d618a6d8c8c2134ae8f4f232eb','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(7,1798713007120,'user_created','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_1d20774d86e16377e87570efd5e15fff',NULL,'{"email":"clerk@example.com"}');
INSERT INTO "identity_audit" VALUES(8,1798713007589,'signed_in','usr_1d20774d86e16377e87570efd5e15fff','usr_1d20774d86e16377e87570efd5e15fff',NULL,'{"sessionId":"ses_142b65ca6bfea14f4cac6158d7828536"}');
INSERT INTO "identity_audit" VALUES(9,1798713007598,'member_added','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_1d20774d86e16377e87570efd5e15fff','org_bc8c16d618a6d8c8c2134ae8f4f232eb','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(10,1798713007626,'grant_created','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_1d20774d86e16377e87570efd5e15fff','org_bc8c16d618a6d8c8c2134ae8f4f232eb','{"grantId":"grant_b0e894ba8037b11ef4b3f4f6dd9abe41","type":"permission","name":"library_desk"}');
INSERT INTO "identity_audit" VALUES(11,1798713008116,'user_created','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_e5fdfaae0a61d77973542d56949a8381',NULL,'{"email":"cashier@example.com"}');
INSERT INTO "identity_audit" VALUES(12,1798713008595,'signed_in','usr_e5fdfaae0a61d77973542d56949a8381','usr_e5fdfaae0a61d77973542d56949a8381',NULL,'{"sessionId":"ses_1ee961b2fbf030271cf7892a4158af97"}');
INSERT INTO "identity_audit" VALUES(13,1798713008608,'member_added','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_e5fdfaae0a61d77973542d56949a8381','org_default','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(14,1798713008622,'grant_created','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_e5fdfaae0a61d77973542d56949a8381','org_default','{"grantId":"grant_caee1c72f105b6a458dca157a3534843","type":"position","name":"fines_cashier"}');
INSERT INTO "identity_audit" VALUES(15,1798713008634,'quota_changed','usr_bfc37c47ce43c773ba20072fc529d5a8',NULL,'org_default','{"quotaBytes":5000000}');
INSERT INTO "identity_audit" VALUES(16,1798713008651,'key_created','usr_1d20774d86e16377e87570efd5e15fff','usr_1d20774d86e16377e87570efd5e15fff','org_bc8c16d618a6d8c8c2134ae8f4f232eb','{"keyId":"key_4a06314d411925199281e547d6509389"}');
INSERT INTO "identity_audit" VALUES(17,1798713009282,'user_created','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_bb46ecfc4aec8c69dee1bda0473e77fb',NULL,'{"email":"owner@example.com"}');
INSERT INTO "identity_audit" VALUES(18,1798713009762,'signed_in','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_bb46ecfc4aec8c69dee1bda0473e77fb',NULL,'{"sessionId":"ses_696626e5b5b2b60d4036a425f95afd57"}');
INSERT INTO "identity_audit" VALUES(19,1798713009784,'organization_created','usr_bb46ecfc4aec8c69dee1bda0473e77fb',NULL,'org_e118e6a88d681c101b087906b6a7a093','{"name":"east"}');
INSERT INTO "identity_audit" VALUES(20,1798713009785,'member_added','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_bb46ecfc4aec8c69dee1bda0473e77fb','org_e118e6a88d681c101b087906b6a7a093','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(21,1798713010307,'user_created','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_e72094778d6ce0ea4e90d125167fb1a3',NULL,'{"email":"lead@example.com"}');
INSERT INTO "identity_audit" VALUES(22,1798713010815,'signed_in','usr_e72094778d6ce0ea4e90d125167fb1a3','usr_e72094778d6ce0ea4e90d125167fb1a3',NULL,'{"sessionId":"ses_20043ee137666e5117cb7b2c0f791e8c"}');
INSERT INTO "identity_audit" VALUES(23,1798713010827,'member_added','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_e72094778d6ce0ea4e90d125167fb1a3','org_e118e6a88d681c101b087906b6a7a093','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(24,1798713011484,'user_created','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_0eb44f35e38b90b560d824e9efdbcb9b',NULL,'{"email":"rep@example.com"}');
INSERT INTO "identity_audit" VALUES(25,1798713012162,'signed_in','usr_0eb44f35e38b90b560d824e9efdbcb9b','usr_0eb44f35e38b90b560d824e9efdbcb9b',NULL,'{"sessionId":"ses_031d4d7d64d8077d3fd0d594f49d7f82"}');
INSERT INTO "identity_audit" VALUES(26,1798713012179,'member_added','usr_bfc37c47ce43c773ba20072fc529d5a8','usr_0eb44f35e38b90b560d824e9efdbcb9b','org_e118e6a88d681c101b087906b6a7a093','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(27,1798713012221,'grant_created','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_e72094778d6ce0ea4e90d125167fb1a3','org_e118e6a88d681c101b087906b6a7a093','{"grantId":"grant_5db0bdd939d4909a18d2cf60b847301d","type":"permission","name":"sales"}');
INSERT INTO "identity_audit" VALUES(28,1798713012252,'unit_created','usr_bb46ecfc4aec8c69dee1bda0473e77fb',NULL,'org_e118e6a88d681c101b087906b6a7a093','{"unitId":"unit_64e7f4cb6bdcc50a72bbc5d0b44c6370","code":"field","name":"field","parentId":null}');
INSERT INTO "identity_audit" VALUES(29,1798713012281,'team_created','usr_bb46ecfc4aec8c69dee1bda0473e77fb',NULL,'org_e118e6a88d681c101b087906b6a7a093','{"teamId":"team_a6634018f916c6539fb11d0eea9f5adc","name":"closers"}');
INSERT INTO "identity_audit" VALUES(30,1798713012339,'team_member_added','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_e72094778d6ce0ea4e90d125167fb1a3','org_e118e6a88d681c101b087906b6a7a093','{"teamId":"team_a6634018f916c6539fb11d0eea9f5adc","name":"closers"}');
INSERT INTO "identity_audit" VALUES(31,1798713012386,'member_placed','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_0eb44f35e38b90b560d824e9efdbcb9b','org_e118e6a88d681c101b087906b6a7a093','{"managerId":"usr_e72094778d6ce0ea4e90d125167fb1a3","unitId":null}');
INSERT INTO "identity_audit" VALUES(32,1798713012406,'member_placed','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_0eb44f35e38b90b560d824e9efdbcb9b','org_e118e6a88d681c101b087906b6a7a093','{"managerId":"usr_e72094778d6ce0ea4e90d125167fb1a3","unitId":"unit_64e7f4cb6bdcc50a72bbc5d0b44c6370"}');
INSERT INTO "identity_audit" VALUES(33,1798713012406,'member_placed','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_e72094778d6ce0ea4e90d125167fb1a3','org_e118e6a88d681c101b087906b6a7a093','{"managerId":null,"unitId":"unit_64e7f4cb6bdcc50a72bbc5d0b44c6370"}');
INSERT INTO "identity_audit" VALUES(34,1798713015629,'service_account_created','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_492b25a14110912d71a19b99d1bda12c','org_e118e6a88d681c101b087906b6a7a093','{"name":"sync"}');
INSERT INTO "identity_audit" VALUES(35,1798713015630,'member_added','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_492b25a14110912d71a19b99d1bda12c','org_e118e6a88d681c101b087906b6a7a093','{"role":"member"}');
INSERT INTO "identity_audit" VALUES(36,1798713015648,'grant_created','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_492b25a14110912d71a19b99d1bda12c','org_e118e6a88d681c101b087906b6a7a093','{"grantId":"grant_aece672ace3c719efa5bd8d52ca42d09","type":"permission","name":"sales"}');
INSERT INTO "identity_audit" VALUES(37,1798713015665,'key_created','usr_bb46ecfc4aec8c69dee1bda0473e77fb','usr_492b25a14110912d71a19b99d1bda12c','org_e118e6a88d681c101b087906b6a7a093','{"keyId":"key_f5f341e8fa1ea3b08868455d6de01a4f"}');
INSERT INTO "identity_audit" VALUES(38,1798713016201,'two_factor_enabled','usr_e72094778d6ce0ea4e90d125167fb1a3','usr_e72094778d6ce0ea4e90d125167fb1a3',NULL,'{}');
INSERT INTO "identity_audit" VALUES(39,1798713017076,'organization_created','usr_0eb44f35e38b90b560d824e9efdbcb9b',NULL,'org_04afbd268d54bdd5bb16f8cd96b6b21e','{"name":"west"}');
INSERT INTO "identity_audit" VALUES(40,1798713017077,'member_added','usr_0eb44f35e38b90b560d824e9efdbcb9b','usr_0eb44f35e38b90b560d824e9efdbcb9b','org_04afbd268d54bdd5bb16f8cd96b6b21e','{"role":"owner"}');
INSERT INTO "identity_audit" VALUES(41,1798713017106,'organization_suspended','usr_bfc37c47ce43c773ba20072fc529d5a8',NULL,'org_04afbd268d54bdd5bb16f8cd96b6b21e','{}');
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
INSERT INTO "identity_factors" VALUES('usr_e72094778d6ce0ea4e90d125167fb1a3','BBij1ovNHThFSIFhMUwU/hqkm1ofYDCuHSyISjYkWqyNdPi4+PtSSEzQX1eqrSsNW6k0zjRkorrrECnuXpKPaH20FFg=','e5fd78e20551da7e8c1250aebe5da8982ae66e5d983b6929dae3d6793e4d146d 34dbaeac8eb06c035e03ac6eef6f5cb469872aa7d10065e747b9fb9034b9d6d6 5b4f52d2ad2e97d5ef470e998ef809c07d38027dfccf62ef5d6e8a6e3fadb5fc 4b4528025abd8329290f6c4a52ddcd74208e3402bec0bd09105dee1b4c74d535 5db7fa711931b23b4ca452ea83d86e3fd904ed62e1637e0b3c4e379614eb10bc e22c0cbaa64b2caaea8efefdc1649c4f745ff94aa2255eb7db1332e4ec304acb 3fb74653288f2c464afd08bd95f07fb7a35be71b2274f3a9549916be8763c29f 65c085ba0f36674604cee711fc33a26fe6cf0bccc69a6737e05bf668d87e98cb 94d6bb02aa7e1c13a97160b92d67f4e3a11d879687994a0158206f15995f35df 4145418e466adbe5a5da232954a701d95fc2fd0601e98ee84b5e56b5feaeaeb2',59957100,0,NULL);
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
INSERT INTO "identity_grants" VALUES('grant_b0e894ba8037b11ef4b3f4f6dd9abe41','usr_1d20774d86e16377e87570efd5e15fff','org_bc8c16d618a6d8c8c2134ae8f4f232eb','permission','library_desk','c8e8a539245a0ea0',NULL,NULL,'usr_bfc37c47ce43c773ba20072fc529d5a8',1798713007622,NULL);
INSERT INTO "identity_grants" VALUES('grant_caee1c72f105b6a458dca157a3534843','usr_e5fdfaae0a61d77973542d56949a8381','org_default','position','fines_cashier','1fcde93143ee36a5',NULL,NULL,'usr_bfc37c47ce43c773ba20072fc529d5a8',1798713008622,NULL);
INSERT INTO "identity_grants" VALUES('grant_5db0bdd939d4909a18d2cf60b847301d','usr_e72094778d6ce0ea4e90d125167fb1a3','org_e118e6a88d681c101b087906b6a7a093','permission','sales','1bf7cb3d35d48990',NULL,NULL,'usr_bb46ecfc4aec8c69dee1bda0473e77fb',1798713012220,'admin');
INSERT INTO "identity_grants" VALUES('grant_aece672ace3c719efa5bd8d52ca42d09','usr_492b25a14110912d71a19b99d1bda12c','org_e118e6a88d681c101b087906b6a7a093','permission','sales','1bf7cb3d35d48990',NULL,NULL,'usr_bb46ecfc4aec8c69dee1bda0473e77fb',1798713015648,'admin');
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
INSERT INTO "identity_members" VALUES('mem_7a76b30ce3271b9a2abd81521ecec2ef','usr_bfc37c47ce43c773ba20072fc529d5a8','org_default','owner',1798713004955,0);
INSERT INTO "identity_members" VALUES('mem_973ce9a3bba23b0160138ea18c3619bc','usr_bfc37c47ce43c773ba20072fc529d5a8','org_bc8c16d618a6d8c8c2134ae8f4f232eb','owner',1798713005790,0);
INSERT INTO "identity_members" VALUES('mem_2efaa0dfdc6ccbdc1492778370bd5009','usr_1d20774d86e16377e87570efd5e15fff','org_bc8c16d618a6d8c8c2134ae8f4f232eb','member',1798713007595,0);
INSERT INTO "identity_members" VALUES('mem_4593de15c314bb21fd44cf04f639ee3b','usr_e5fdfaae0a61d77973542d56949a8381','org_default','member',1798713008607,0);
INSERT INTO "identity_members" VALUES('mem_b1bb8219f1d37aa831000f866b29df7b','usr_bb46ecfc4aec8c69dee1bda0473e77fb','org_e118e6a88d681c101b087906b6a7a093','owner',1798713009785,0);
INSERT INTO "identity_members" VALUES('mem_7516d19fe256543ed33d28585e070a4b','usr_e72094778d6ce0ea4e90d125167fb1a3','org_e118e6a88d681c101b087906b6a7a093','member',1798713010826,0);
INSERT INTO "identity_members" VALUES('mem_0f60ce05e2c0bdb70b4e338bfb24c4d7','usr_0eb44f35e38b90b560d824e9efdbcb9b','org_e118e6a88d681c101b087906b6a7a093','member',1798713012179,0);
INSERT INTO "identity_members" VALUES('mem_c64900a535f7172df1fe84edc8d450e5','usr_492b25a14110912d71a19b99d1bda12c','org_e118e6a88d681c101b087906b6a7a093','member',1798713015629,0);
INSERT INTO "identity_members" VALUES('mem_babc11e28565ebaa6ce568dda5790a08','usr_0eb44f35e38b90b560d824e9efdbcb9b','org_04afbd268d54bdd5bb16f8cd96b6b21e','owner',1798713017077,0);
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
INSERT INTO "identity_organizations" VALUES('org_default','south','south',NULL,NULL,1798713004949,NULL,5000000,'UTC',NULL,'active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_bc8c16d618a6d8c8c2134ae8f4f232eb','north','north',NULL,NULL,1798713005790,NULL,NULL,'UTC',NULL,'active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_e118e6a88d681c101b087906b6a7a093','east','east',NULL,NULL,1798713009780,'usr_bb46ecfc4aec8c69dee1bda0473e77fb',1073741824,'UTC','5f6faf55413cd10f85136060','active',NULL,NULL);
INSERT INTO "identity_organizations" VALUES('org_04afbd268d54bdd5bb16f8cd96b6b21e','west','west',NULL,NULL,1798713017076,'usr_0eb44f35e38b90b560d824e9efdbcb9b',1073741824,'UTC',NULL,'suspended',1798713017105,NULL);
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
INSERT INTO "identity_reporting_lines" VALUES('org_e118e6a88d681c101b087906b6a7a093','usr_0eb44f35e38b90b560d824e9efdbcb9b','usr_e72094778d6ce0ea4e90d125167fb1a3');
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
INSERT INTO "identity_sessions" VALUES('ses_718054cf3ce8c53f48f076f25ad8838a','4a368c0366b08bec569a714a2de9bfb901ec79dcbc98a57847d2c5fcccb7b310','usr_bfc37c47ce43c773ba20072fc529d5a8','org_bc8c16d618a6d8c8c2134ae8f4f232eb',1798713004891,1799317804891);
INSERT INTO "identity_sessions" VALUES('ses_142b65ca6bfea14f4cac6158d7828536','c24d97d674d0ec527265df5a06f9c1714f924b424d33b3570b3aece51ce4204f','usr_1d20774d86e16377e87570efd5e15fff','org_bc8c16d618a6d8c8c2134ae8f4f232eb',1798713007583,1799317807583);
INSERT INTO "identity_sessions" VALUES('ses_1ee961b2fbf030271cf7892a4158af97','e7cb5bde79332d892b4f4a8241ae8b1e965ec3ceae56de125ab0c709194499e6','usr_e5fdfaae0a61d77973542d56949a8381','org_default',1798713008590,1799317808590);
INSERT INTO "identity_sessions" VALUES('ses_696626e5b5b2b60d4036a425f95afd57','48836844ef307203180dc51d0231da92a57289baf33b97396adf70ce52ed25b2','usr_bb46ecfc4aec8c69dee1bda0473e77fb','org_e118e6a88d681c101b087906b6a7a093',1798713009760,1799317809760);
INSERT INTO "identity_sessions" VALUES('ses_20043ee137666e5117cb7b2c0f791e8c','f31c6294e0ddb0b26a136b5246ee2f833928873932ea5d7032001abb53b0c843','usr_e72094778d6ce0ea4e90d125167fb1a3','org_e118e6a88d681c101b087906b6a7a093',1798713010814,1799317810814);
INSERT INTO "identity_sessions" VALUES('ses_031d4d7d64d8077d3fd0d594f49d7f82','b3ea86e6b5ebb0b37f61857f057624d1a85669f66447c8335573ef130766cd63','usr_0eb44f35e38b90b560d824e9efdbcb9b','org_04afbd268d54bdd5bb16f8cd96b6b21e',1798713012161,1799317812161);
CREATE TABLE identity_sources (
	digest TEXT NOT NULL, 
	source TEXT NOT NULL, 
	signed_in_at BIGINT NOT NULL, 
	PRIMARY KEY (digest, source)
);
INSERT INTO "identity_sources" VALUES('5da87e12d60dd043031d0cddabe2311aaeaa53da77260be215b51cdc194cce0e','127.0.0.1',1798713004882);
INSERT INTO "identity_sources" VALUES('abf4a998922cc0998eca3e882035ef90437fc096c88a7fd806377571f90ada54','127.0.0.1',1798713007583);
INSERT INTO "identity_sources" VALUES('e1c299b55a04de859579c759736a467b60186f8dea25977b0423fad83983366d','127.0.0.1',1798713008586);
INSERT INTO "identity_sources" VALUES('c8cd3c6427301eaf6665bccacd65ddb614527acc843a15463e3faba57124c351','127.0.0.1',1798713009757);
INSERT INTO "identity_sources" VALUES('56bfa5ab0529cfaa3b1651debdbf3c786065efb7e12f85cc321c0bb51693ad59','127.0.0.1',1798713012159);
INSERT INTO "identity_sources" VALUES('9fbdefe2837a03c9225be80e741f316f4d174d1732b719b6abb6477efc1ae9d2','127.0.0.1',1798713016154);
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
INSERT INTO "identity_team_members" VALUES('tmem_f792abbf8b9eec4c7e7b26aad4fef7d7','org_e118e6a88d681c101b087906b6a7a093','usr_e72094778d6ce0ea4e90d125167fb1a3','team_a6634018f916c6539fb11d0eea9f5adc',1798713012337);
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
INSERT INTO "identity_teams" VALUES('team_a6634018f916c6539fb11d0eea9f5adc','org_e118e6a88d681c101b087906b6a7a093','closers',1798713012273,1798713012273);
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
INSERT INTO "identity_unit_members" VALUES('org_e118e6a88d681c101b087906b6a7a093','usr_e72094778d6ce0ea4e90d125167fb1a3','unit_64e7f4cb6bdcc50a72bbc5d0b44c6370');
INSERT INTO "identity_unit_members" VALUES('org_e118e6a88d681c101b087906b6a7a093','usr_0eb44f35e38b90b560d824e9efdbcb9b','unit_64e7f4cb6bdcc50a72bbc5d0b44c6370');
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
INSERT INTO "identity_units" VALUES('unit_64e7f4cb6bdcc50a72bbc5d0b44c6370','org_e118e6a88d681c101b087906b6a7a093','field','field',NULL);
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
INSERT INTO "identity_users" VALUES('usr_bfc37c47ce43c773ba20072fc529d5a8','operator@example.com','Operator',NULL,'$argon2id$v=19$m=65536,t=3,p=4$nbridNZnZRrNy8ax4tO86g$3iyOeoinI5oKhUJuaJnG1VFx6OH/VtBtgaV5YRro50c',0,1,1798713003254,1798713003254,'deployment',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_1d20774d86e16377e87570efd5e15fff','clerk@example.com','clerk',NULL,'$argon2id$v=19$m=65536,t=3,p=4$5/y/f/c9QuMetTgWrXWylw$iDv2+vYPBxq8k297hUbplOzlL1ru++0HQlMGinw7BeE',0,0,1798713007120,1798713007120,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_e5fdfaae0a61d77973542d56949a8381','cashier@example.com','cashier',NULL,'$argon2id$v=19$m=65536,t=3,p=4$RaHOVzePb68m/xYgsBaIHA$6uVOvsN9jjicsp7C626M9jVe0WM8cOPQuXhUVmB0gXg',0,0,1798713008111,1798713008111,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_bb46ecfc4aec8c69dee1bda0473e77fb','owner@example.com','owner',NULL,'$argon2id$v=19$m=65536,t=3,p=4$y0s8pLUnoz2h8p6uelGvcQ$zKloKHRZ0j+LCo0U7dAr4BzaqlqMXBZKzMv19CPpeAg',0,0,1798713009279,1798713009279,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_e72094778d6ce0ea4e90d125167fb1a3','lead@example.com','lead',NULL,'$argon2id$v=19$m=65536,t=3,p=4$QNbYA26zw2nSJ2cgiHwB3A$XCgg06zpFmL6DIv31qk83WMFHz/LAdEIHC7d0vGHhTk',0,0,1798713010307,1798713016201,'administrator',NULL,NULL,NULL,NULL,NULL,1);
INSERT INTO "identity_users" VALUES('usr_0eb44f35e38b90b560d824e9efdbcb9b','rep@example.com','rep',NULL,'$argon2id$v=19$m=65536,t=3,p=4$ek2zcwxeK2wlMsh9d3/2Ow$btck8+vHmIBwnewBTOv/fF0kwz8ZQWsYt0F9WmbxRL0',0,0,1798713011484,1798713011484,'administrator',NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "identity_users" VALUES('usr_492b25a14110912d71a19b99d1bda12c','usr_492b25a14110912d71a19b99d1bda12c@service.invalid','sync',NULL,'',0,0,1798713015619,1798713015619,'service',NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE identity_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT identity_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "identity_version" VALUES('0010');
CREATE INDEX ix_identity_sessions_expires_at ON identity_sessions (expires_at);
CREATE INDEX ix_identity_sessions_user_id ON identity_sessions (user_id);
CREATE INDEX ix_identity_failures_digest ON identity_failures (digest);
CREATE INDEX ix_identity_failures_failed_at ON identity_failures (failed_at);
CREATE INDEX ix_identity_sources_signed_in_at ON identity_sources (signed_in_at);
CREATE INDEX ix_identity_members_organization_id ON identity_members (organization_id);
CREATE INDEX ix_identity_invitations_organization_id ON identity_invitations (organization_id);
CREATE INDEX ix_identity_invitations_email ON identity_invitations (email);
CREATE INDEX ix_identity_api_keys_user_id ON identity_api_keys (user_id);
CREATE INDEX ix_identity_grants_user_id ON identity_grants (user_id);
CREATE INDEX ix_identity_grants_organization_id ON identity_grants (organization_id);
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
CREATE INDEX ix_identity_outbox_created_at ON identity_outbox (created_at);
CREATE INDEX ix_identity_outbox_due_at ON identity_outbox (due_at);
CREATE INDEX ix_identity_outbox_mailbox ON identity_outbox (mailbox);
CREATE INDEX ix_identity_provider_links_user_id ON identity_provider_links (user_id);
CREATE INDEX ix_identity_organizations_due_at ON identity_organizations (due_at);
CREATE INDEX ix_identity_audit_user ON identity_audit (user_id, id);
COMMIT;
