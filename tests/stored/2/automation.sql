BEGIN TRANSACTION;
CREATE TABLE approval_actions (
	request_id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	organization_id TEXT NOT NULL, 
	entry TEXT NOT NULL, 
	PRIMARY KEY (request_id, number)
);
INSERT INTO "approval_actions" VALUES('areq_852d5500-6707-4337-b082-9be3ccd0ca10',1,'org_e118e6a88d681c101b087906b6a7a093','bnYXmWpI656nkgrI9G8QLw3oOKDMIuGaxNPMJspHRlZyJP8qprAPbegOG1ieTk8UuNTfLE3k8L6MlA6wg9pNU7WF+dM2BRi7vsUBeXoCpTIZ4Gv1utd7VjHfS+GikvS8+GLmgqpY5VJHq1rXaAi2aFqu');
CREATE TABLE approval_participants (
	request_id TEXT NOT NULL, 
	participant TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	is_pending BOOLEAN NOT NULL, 
	PRIMARY KEY (request_id, participant)
);
INSERT INTO "approval_participants" VALUES('areq_852d5500-6707-4337-b082-9be3ccd0ca10','usr_bb46ecfc4aec8c69dee1bda0473e77fb','org_e118e6a88d681c101b087906b6a7a093',1);
CREATE TABLE approval_requests (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	flow_name TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	object TEXT NOT NULL, 
	table_id BIGINT NOT NULL, 
	record_id TEXT NOT NULL, 
	submitter_id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	watched_object TEXT, 
	is_released BOOLEAN NOT NULL, 
	created_at BIGINT NOT NULL, 
	size BIGINT NOT NULL, 
	state TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "approval_requests" VALUES('areq_852d5500-6707-4337-b082-9be3ccd0ca10','org_e118e6a88d681c101b087906b6a7a093','held','run_ce3fa788-1dbc-4e40-9052-1b0daaf21fa0','claim',172,'0VfNIVExMVnFOEY0','usr_bb46ecfc4aec8c69dee1bda0473e77fb','pending','claim',0,1798713015385,2316,'9SLgZW9TICxOAjYywhAO6Q/gsqFw9MXOYGE3PQYNO2OVOOPaUY33nPcUGIhtCdpY0JnqpfH2oXGipLZ++7boIY/86n99g/d09+8AFlJhz8tbpyo4t09i4GVR+6DFgA0L6TNVdEA3pEOvElH34gjQNXGkOxlRSzvHYxu5xLdQkXLbn/HW72S8pIBy8gotFm5CfoxUpe8LggNn6BXgsMlGXk4gqxjuEwkl9Sp9klGZkzkV3Pyl5LJCnWQuXjxjrbE3jH+Sv0ovpG+v9nJbqs1J34+E2X3BpJK74e83WL0/9ZqpCPyvoFxKWlNw9MAtmTXMrR+BCBl22IKFtbjG7oFmbtprcQMRv4O6sG3ig+raIlB1s1CJxLLODC5aHIeBpIkAhRnOB0/cz6q7ZEaDlcqy2k+GSGlTT6VPoC2m7XeS4sjL2O0ZS0gi7eKjXH8uu0FrdHVN9VLjQBZ2/uF+M+ro+JYWeWjcwHQ9E+H9mnacqvjQknZjTSUMyGqSrwtOJlhCn09oH2YMpKMdpJflRuB4IAsYXs31R7ZyEQVIg3erzUaDtSy6I9qg7atR1KWQ2n1GxZk21JngQur4ZhQbZViop5fxXUYYARwMPmn+W5U1YNdGaBTu3zZPXNpdLNBKx2ayDjGqIeq1aJWVz0NTTdUjyikZtB/SDfvp0dP8lS2/jcABdwpCv8p/YaS+3Wm6y4ajf1sIHDUdZvy3VTtntPBD6cCAHUHh2nAb/HrF0eFgTUwH+Wa9FRdAQTqkXOhe7KD94vl5VBg6qyooCoU/nbefVFu3UqDDamX4KxS8NGS4q0wZS6qvEbAfv2G5Yb9XcSw0H53Y3Xj0W7A5h+bZS2PEasSqCOiUVCg/ANKcdHYonsz73q49TpAeJ6XLtd0Ud2h3/KyBZL+yH4mE5jdIQMvyJxWSvRB/STmPW7kZv4Mdj/Cza/zFKoZ7ufqf8nI3FJFJpeIFWVFEtZ8+WWmmD74KrkTB08QJLXxAcO11b7sF5mFPXg3fBSskNb3mWn0J0OBiLp+boDIgpFbugCDDRvqalnA+ZGtTerkQJJyTRXc7G+chZZhsckxkLvmTwkGzMExNvyJEm3TGe1SGDU/k+uNkEQtux7TQ44oBPGaDhrvYrlneuQQchFLSH7/XUOUsc+8yhRanJrIVK4g9V7A0KY0hCBDilKyVP2UVdv3rJ1evogPOppYl3BNdi762YFDDs21mhdC1Rji2DXy3uRbaoPW4a8sBULZ8VFLbhtE0Fg0UVNP3YTIgOWv7lGgn4s0W24xE0YJur65S+EVUo3o8hjpmgcNx/hoD0aorrp/Gl7fYz8Xyx8nrbAJEzdyvnivbNI4aSeUxRXGNxRUWGQuk4FuMSXm97zN3U2uFqVklKT3jXGLwhVXwpQ==');
CREATE TABLE automation_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT automation_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "automation_version" VALUES('0004');
CREATE TABLE deliveries (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	source TEXT NOT NULL, 
	source_id TEXT NOT NULL, 
	event TEXT NOT NULL, 
	record_id TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	table_ids TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	due_at BIGINT, 
	status TEXT NOT NULL, 
	lease TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	response_status INTEGER, 
	error TEXT NOT NULL, 
	finished_at BIGINT, 
	payload TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "deliveries" VALUES('524153c3-cc65-4a33-8db6-6e28bf314d33','org_e118e6a88d681c101b087906b6a7a093','webhook','hook','6d666224-5d19-4a93-8e18-ab86dff065eb','data.record.created','0VfNIVbWPq0xemIE',31,'',584,1798713017054,1798713017054,'pending','',0,0,NULL,'',NULL,'P11o0i4nz8yTdLcilSUyLvpQbzIpZKiaPWBvnV+1lo+zVwnswSHUAdNGI2S2OkjSwWGJjQ==');
CREATE TABLE event_cursors (
	organization_id TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	event_id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (organization_id)
);
INSERT INTO "event_cursors" VALUES('',0,'',0);
INSERT INTO "event_cursors" VALUES('org_e118e6a88d681c101b087906b6a7a093',31,'bda075a5ac15a2cb2f314383',1798713016338);
INSERT INTO "event_cursors" VALUES('org_04afbd268d54bdd5bb16f8cd96b6b21e',32,'a2b7b8b2a979247a7e754349',1798713017091);
CREATE TABLE flow_runs (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	flow_name TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	request_digest TEXT NOT NULL, 
	status TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	finished_at BIGINT, 
	due_at BIGINT, 
	lease TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	step_time BIGINT, 
	table_ids TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	state TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "flow_runs" VALUES('run_88111a18-255e-4122-975e-a9c90fbbdbab','org_e118e6a88d681c101b087906b6a7a093','asks','usr_bb46ecfc4aec8c69dee1bda0473e77fb','','paused',1798713012912,NULL,NULL,'',0,NULL,'',860,'bteg5MwMUIPTi6HpjtGqj7M/9nLliUfdIzYIA134tshYeV0erfPzDdiDo8I/uI36m4h6frKlMmh0zW9mf5GYuIXscobtHwwwpmeU1TuFjSm5DLnEYDf/6Q6kJI8qemJBcF1F/a7l9WKqYjHB7Afds2AhrwyZ4AQnl6I91HCv1axa+OOiI+qlUPyF0M9qLXu7T/IYY+OSjVzSzdlAWj36dzTYImVVlxGoSifvEzUNzOuwCnDSCpppmDErjjSQYQ7sFUMbcUsokgEh44Nr2OYvsmcO1uLSI7Avz2JzV153aitFBbEMBA15E7/Q+yq25YpvvsHZGllxPCfwtPZP3hjqr1xq8VISjkWs4O3ZhRGncms1Krjr0B6JrG914CVyXPyj2gJqidxCn19kdvCaoftSqu6l4bSCVmBNYVPETpIR4K6KPkvDgd+pt8/0HmbOLAQnRzYXkmylACTwRv8RNjOV4U08MhR6X9N7pgMtuvGnXffgewfS8sih1OE3fla/1jSpewviqhuq5nSpEzp9stkXV8a7sw8YSmG8xSTJUZ4HGDRZVQZMGSjfkpVQKudOUoiClyQkffirhl9HK32++x7YxebSpFC3g3gSqrHgRlDOU0yKFWYvRI14Ya1Xg0NVxHmNmNm1Mvy5zrQoCcYNYxe8Kbx4C2jsu2GlGBtdQRtVm3dF1HyVZF+Q0xyHmLKF35z03DMOZ/d4ANgqXw/S5GBCziYmZc+xd59P/X5b7Z3gYsiW+MdgjpUmxj+htcNGjfMf/+vd9F82WzbwF9jyHajJN7kdLBcDa+k3sWPsmXmiYU6XPLadreX9p2jAL+dJoc6geyX59YxEBjneVpsCUlfW68bjQiC2vbgFZPTo4YlGFQkLMm8TBQ1gFRygZZgD/wD/GOemO1CEIGjmhtmzQMk7m2Q1w4NUjSJfL3RcCMhea4/gkLVgZeTvrzY/KrjM/dDX+KIsROLMsGkJgu8chqScNnBiO/aYhvBc2yxUWRMobpWeJjHlfoQiRDSLAro4B3JzJB9nBqCbX9l/5yJJI5yqmZJtcYw6niYVG2wNHPkELtcVocXEvtBUifk5zvXp72ba6swGAMbVX02s9xqO50XG0v68GyMvx9fxezgaqc0PGh1rSUGf6cwp4mfWBrV3v6V9eSJDNDSmlPG7d09oMkiDjMsgmhJ3cXC3');
INSERT INTO "flow_runs" VALUES('run_dd541c5d-91d3-4179-9bdf-5c33d08bc2b9','org_e118e6a88d681c101b087906b6a7a093','sleeps','usr_bb46ecfc4aec8c69dee1bda0473e77fb','','paused',1798713012930,NULL,NULL,'',0,NULL,'',801,'g2LIO8AA8eZ4l2V6XjCXWgm+CgY3/y1tKISAZ9aeRd66Jgf1FvrxaBeUkWB7eDSslZYjvMkPeHQ/vPTANdehWRF7NuNzJ1F/xqs+NoHKzE64tSvntJGB7uGFwK5gCO30GddXPiCZuglVpbKSgUUYtcABoiZ/zZCwOyujHwn+atVKWbvDlEH/qdvx5XXWylOHRnADHBoNhNhN7JNSDvY2CFacTep5LZ9v24mDBff96dgWZ864nYGP1VmqdShyGAB0FYtFvEtbco+EYTasH1gyc3TaIJb0kG7RFSdBNrbQVaRN1lzQRJYmvUg2w6ZbfSBJa4EFflwpHYkMgobA0LnBmy7bS1AbAJEZbeYygMxuiMXyWTPSianOvaOSKbt2gM/olA4NaqfzB5fOaecRR6rZ6hGoiUDkwo1Trp0Z5muyFkUUljKgdm2zJAeNDbsizI3onqULlt2RljhIuYiztvt/4FAkqtBe16auPbhyjY82R4+/52D8qxJCsoOC7EbGmBz5Ip8yuZvOwdURN/mvQ2na+F34+KlgokNMg8eP0YUNPPdgkyvw9a4z6ADhMnOdx3R05n0+zkL3+mNmC8d2znYVmzLeKUSgn4cBtk3gEaP+CyamMKLgKgrbvhKkM9YBSYGOuOxmTqhg7VcWe/5zh0xR09lbmQatpmkUgpfosjT5M0Hact845tr0oLwq9w0eGLjWeIrIkAUDslSac2BPNRuXBEXrCrq58AAQ8sK7zbGCHArJd0FbTljMz0QozOvdPFrbeA6X35hcYpoqjthBDvXRMEwOaotZr7RnGTiEsO7k2COnE/rTTxKFml6R2gKlqLnn7vORRiL8bAD6E5/k4iI/D0Y5MaNmI5FtPGHP++3t0uqA4vFwVgUZUsB4oVwn2naRd4ixWefPger+4KfN9Tyrg9LiQz4boTs4CtiNLHFmdj5ZAgN0OqYNk728hIkgT9z4xtYL3tXuY6qK3IVwMUnqXHCUlSX1qYHPuHXlge/3RSsyY+s6lynUyC5LQ4tyw1VRZbuf3zLWZFScroDdyivLHM9iN5x5PwzTjxadulkk2nsTyTjikXDlEjYmHzQIuxN23z6LS1kiiQMeDnslnQ==');
INSERT INTO "flow_runs" VALUES('run_ce3fa788-1dbc-4e40-9052-1b0daaf21fa0','org_e118e6a88d681c101b087906b6a7a093','held','usr_bb46ecfc4aec8c69dee1bda0473e77fb','','paused',1798713015011,NULL,NULL,'',0,NULL,'(172)',1519,'nmsEg3a79OfKP53wImpeyAGtP6HQBAuYrzx2wrztbpZhooYbKw1T8idZvpMFSb2h4IWa29lzXfB7dNfmUSgU3Zs5gp9NtSI3bLiEinzqqFGmJf/yAOJqpy92P7w32rMu0bT5HVoLmuR3D3P7nIaNVpiLnJ4VAoo1PKp7PBygKQsnAn5ASiZBTBHYisqp2esl60vxd5aqC14hNxevVdnBiPXKIs44/ZnJGElriYpyCsBoG6XDhJ764KcLVd3OIxl8KdiKWl5Kk9krOslcAI6J0SyL4VC7iZaAB2gNnURPzZBtinRNTxSwWmNR+nm/518/ZQwNnBTkHhwsnFlzdQPKO5lyn7HA+0MiefCMHAjqk3yEKYlV0OOkdelpUk5iMCZ58SpOFXUzgf7avR5ctQyw1akmOCgbIA45bNGeEnvxK3uRBnA9td/XMaUmV2dxlr5OSoRxnig+lxWjuRmJAbNjN07/sxTf6juG22Z/lviKzkWfC1AY7aYvia0uYEZkxt5i06vO71nE3Prv0VdCN9aSU23vSjgqLVz8BiDzhs07zqZh6jwZh4aLsek/I8OtRTgo9eTHF11dGXGrA/nTeNDF2GX1Z5qgXMi0mX13EwL8WZUBA3CDO5e4+5DTBSHByq2BlXP+rLXmrs3wgOdDNpb4zgh95RGv5ppGn/N5UOZIBX95/u0fGWjoU5fWtDvTrFDCfdyLdAdS+Yy7ovYA28rrEt3dfcAkDAoWKRVj6JUYt8pCgMfK1gBTvKN2hhwweMESSjIu6qcLYcUxEpXvrO+rX0/Lb/+qhaV6JMHkw89Mek4p5vZjWaFefInQbKGyCuh4PSDPLr/nnN3P57In21tx+KrpCfj/7MAlP16e+Ll9d5tyM+GAV46Z82ONyqHD5NwgfQXCvm4irnL/DkD5igKntz5a/38YD9xHGGPA8gMmkUEO6JCnkMCQIleGNehzU3beaq+/WE9pqMfWWdymPSUtfInxFM36XWHppOgOtrEUlBeMlPgj8gQZ8XEf25/KwMCBU1h4ossAvVASF/lzJIP1rwNEEAZ5dapTbZ57BuMMWL3foaJqivz7NDesgH87W9w4OA9USqo+loO6LyshJH5Wht1VT1XxcItAoXb428T5V2wn8zGoalpKDKPq9URmCYlyxYtp6LEoMFCJ2sQTW6gx1F74juVc9GQiXy6X8tjgOt3XQhrGFJDRXhFfo4W7a3cM1eQhW0Etd2EIVRZwY2owIWltNJTC26RnlP7QEpJtD5e1xVrp/ItGYrMWJ1b6T8xcaL7s6U7/X84WokUT4if/sEninj+bLGEf0+SLRpGAKp4887kPWgS/VhrnIq1rUYvg0q+8KQr9S1ojo7FzCHn5gTNCqeEUnvrg7zB9pYrA2WcH1VWxbQuzOUNjH3bFlknQbb5FRWvM1xHzzhqYP8zY1y4ciG2PF5o0EB2A9GiREyeuWk2Kjq+RUu7iHP4sfceYi8DshJ2XaznHoUfrr5rHb6XlEZOEMTpKOI29drBR6T5mAQqobZCeQxtd+tinzqO38n4UDr18HQ8vV7zo/KEqM8hSCdMY5qeXhbQ/6wzyIAiyCYAcZ1OjPX6UaqYvBLdHwaw1LCJjYb/wCIfSllndY91dhYzt4nKOydTAg++FxfX2E11hI/m96frog+EywaO04adBeYYGfbC5g7sXDTB1xMotLnXWXXC652BskXG4SJmW+ecHcCC0TVRMGT2PdFK4DkPTZ5aKCJK6+97AWDtWimdy4YxiPi97jOiJAXR3b7aJl95ajNOxMWVI1Nisz3SlHOdOuv9yJ7Hl2u7vG8CHqHAtQdzaOnJxDlXpDEBYVH7U0OFIWv5Ygpb+a/PeUGknaglinrThQfosqEscW07yGnY7t8zgOKxhj5YBhPHuBlYEVmApFR9+KmfCkA2LfczJZfb27O7Q+5yi2Q//CToypja1pwRB8NhqJtiyecpQGFqLY+oZQRkWPWsACFkbfE51R1taEI5APH09MKymyKOHBHIJd9JGEI3VOozwzS5K6i8Fv8Mm9tRC43/rVOEMuaWV61gDag6YUyegnE4=');
CREATE TABLE flow_versions (
	digest TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "flow_versions" VALUES('a5cd5d02d2125d4b5fcd49f511d3adc0','{"name":"asks","label":"asks","type":"autolaunched","variables":[{"name":"given","type":"text","isInput":true,"isOutput":false}],"nodes":[{"id":"start","type":"start","label":"start","config":{}},{"id":"ask","type":"screen","label":"ask","config":{"fields":[{"name":"answer","label":"Answer","type":"text"}]}},{"id":"write","type":"create_record","label":"write","config":{"objectName":"note","fields":{"name":"{given} {answer}"}}}],"edges":[{"id":"start-ask","source":"start","target":"ask"},{"id":"ask-write","source":"ask","target":"write"}]}');
INSERT INTO "flow_versions" VALUES('945c418fa6f646e6678bb19056e65d3f','{"name":"sleeps","label":"sleeps","type":"autolaunched","variables":[{"name":"given","type":"text","isInput":true,"isOutput":false}],"nodes":[{"id":"start","type":"start","label":"start","config":{}},{"id":"nap","type":"wait","label":"nap","config":{},"waitEventConfig":{"eventType":"timer","timerDuration":"P300D"}},{"id":"write","type":"create_record","label":"write","config":{"objectName":"note","fields":{"name":"{given}"}}}],"edges":[{"id":"start-nap","source":"start","target":"nap"},{"id":"nap-write","source":"nap","target":"write"}]}');
INSERT INTO "flow_versions" VALUES('2233a6e0cb2cac3c5e7bd5763574ef92','{"name":"held","label":"held","type":"record_change","nodes":[{"id":"start","type":"start","label":"start","config":{"objectName":"claim","triggerType":"record-after-create","condition":"record.kind == ''held''"}},{"id":"ask","type":"approval","label":"ask","config":{"approvers":[{"type":"user","value":"usr_bb46ecfc4aec8c69dee1bda0473e77fb"}]}},{"id":"approve","type":"update_record","label":"approve","config":{"objectName":"claim","filter":{"id":"{record.id}"},"fields":{"name":"yes{ask.note}"}}},{"id":"reject","type":"update_record","label":"reject","config":{"objectName":"claim","filter":{"id":"{record.id}"},"fields":{"name":"no: {ask.decision}"}}}],"edges":[{"id":"start-ask","source":"start","target":"ask"},{"id":"ask-approve","source":"ask","target":"approve","label":"approve"},{"id":"ask-reject","source":"ask","target":"reject","label":"reject"}]}');
CREATE TABLE followed_purges (
	serial BIGINT NOT NULL, 
	PRIMARY KEY (serial)
);
CREATE TABLE inbox_entries (
	notification_id TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	is_read BOOLEAN NOT NULL, 
	PRIMARY KEY (notification_id, user_id)
);
INSERT INTO "inbox_entries" VALUES('ntf_9940e5eb-4cda-4eb0-9fca-c67f7867f38a','usr_bb46ecfc4aec8c69dee1bda0473e77fb','org_e118e6a88d681c101b087906b6a7a093',1798713015535,0);
CREATE TABLE notifications (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	subjects TEXT NOT NULL, 
	mentions TEXT NOT NULL, 
	size BIGINT NOT NULL, 
	content TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "notifications" VALUES('ntf_9940e5eb-4cda-4eb0-9fca-c67f7867f38a','org_e118e6a88d681c101b087906b6a7a093','approval.requested',1798713015535,'[]','',730,'jFqhRqDFapfX7PyI3RWdd3UINe/t5KlhLvQPsoP0Y2n5wZib6HRZCzlBgtGHaxVLtIe80/pJu+xhgfwJAeGg8sgB0bfKefXbU9f3wYhFvPuhm3fp2X/s4S7PxhhwBxcxvlLPMij1HhLorFu6G2ML0MIWu434yaTR8qSHlZHzQz2wm2DwbiQh7x4RHvpCgpSDx7Uk/cKKCR4lD6s0rrAMFw==');
CREATE TABLE timers (
	organization_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	fires_at BIGINT NOT NULL, 
	due_at BIGINT NOT NULL, 
	lease TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	PRIMARY KEY (organization_id, kind, "key")
);
INSERT INTO "timers" VALUES('org_e118e6a88d681c101b087906b6a7a093','run','run_dd541c5d-91d3-4179-9bdf-5c33d08bc2b9',1824633012931,1824633012931,'',0);
INSERT INTO "timers" VALUES('','schedule','["a6a6dc1cd3c59b3e3a07f15aacd56d8f",1798713014906,0,""]',1815993014906,1815993014906,'',0);
CREATE TABLE webhooks (
	id TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	object TEXT NOT NULL, 
	triggers TEXT NOT NULL, 
	endpoint TEXT NOT NULL, 
	user_id TEXT NOT NULL, 
	api_key_id TEXT NOT NULL, 
	created_at BIGINT NOT NULL, 
	stopped_because TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "webhooks" VALUES('6d666224-5d19-4a93-8e18-ab86dff065eb','org_e118e6a88d681c101b087906b6a7a093','hook','visit','create,update,delete','CIewGFXM/NAq5AMR/SCPBg6XywVWYp/s+/NxFbr7Sjq8ed4WFt8mFBQVO6QuZrOYtAVg5FrnuWQQYCBufLVyLsjW1IYzJv/FgVnZPEipDa1AVQRn33jmKOXfMWgSF3bsEkr+iClsOb2YkKLC4VQWMWhRvjGcP3w1oX8ZL0Xr0CWTXvaiVJP+webkrZCUhyVljmqvZxFBfKp6R7KlbxOtOn84Le7W7+1h92ZJviC61Q==','usr_bb46ecfc4aec8c69dee1bda0473e77fb','',1798713016225,'');
CREATE INDEX ix_flow_runs_due ON flow_runs (due_at, organization_id);
CREATE INDEX ix_flow_runs_flow ON flow_runs (organization_id, flow_name, created_at);
CREATE INDEX ix_flow_runs_turn ON flow_runs (organization_id, due_at);
CREATE INDEX ix_flow_runs_finished ON flow_runs (finished_at);
CREATE INDEX ix_timers_due ON timers (due_at, organization_id);
CREATE INDEX ix_timers_turn ON timers (organization_id, due_at);
CREATE UNIQUE INDEX ix_webhooks_name ON webhooks (organization_id, name);
CREATE INDEX ix_deliveries_due ON deliveries (due_at, organization_id);
CREATE INDEX ix_deliveries_turn ON deliveries (organization_id, due_at, position);
CREATE INDEX ix_deliveries_created ON deliveries (organization_id, created_at);
CREATE INDEX ix_notifications_created ON notifications (created_at);
CREATE INDEX ix_notifications_organization ON notifications (organization_id, created_at);
CREATE INDEX ix_inbox_entries_user ON inbox_entries (organization_id, user_id, created_at);
CREATE INDEX ix_approval_requests_record ON approval_requests (organization_id, record_id);
CREATE INDEX ix_approval_requests_run ON approval_requests (run_id);
CREATE INDEX ix_approval_requests_created ON approval_requests (organization_id, created_at);
CREATE INDEX ix_approval_requests_watched ON approval_requests (watched_object);
CREATE INDEX ix_approval_participants_participant ON approval_participants (organization_id, participant, is_pending);
COMMIT;
