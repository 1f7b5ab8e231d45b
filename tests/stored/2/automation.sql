BEGIN TRANSACTION;
CREATE TABLE approval_actions (
	request_id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	organization_id TEXT NOT NULL, 
	entry TEXT NOT NULL, 
	PRIMARY KEY (request_id, number)
);
INSERT INTO "approval_actions" VALUES('areq_1f5d9739-92b3-4f7e-a491-f1f8cdbc133c',1,'org_e479baabd6003168cdda413edfc8b106','7F5Jy8IL+zSWDoprRpBZJMese0nZVZFdog+J7CtOjkR8LsiDeqQkBXzM/PAf82R4RUjKwhJRf949d6vvvqfT+Iah7fa/oybd7twP/IxHWVJDso/dgJC3jJlg1/VaVSWDMLaoUj1oY5l+KqIyP6jUYGy9');
CREATE TABLE approval_participants (
	request_id TEXT NOT NULL, 
	participant TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	is_pending BOOLEAN NOT NULL, 
	PRIMARY KEY (request_id, participant)
);
INSERT INTO "approval_participants" VALUES('areq_1f5d9739-92b3-4f7e-a491-f1f8cdbc133c','usr_88453bc3aad20e6ec8dba2033814ddc4','org_e479baabd6003168cdda413edfc8b106',1);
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
INSERT INTO "approval_requests" VALUES('areq_1f5d9739-92b3-4f7e-a491-f1f8cdbc133c','org_e479baabd6003168cdda413edfc8b106','held','run_f252cc7d-bbd0-48fd-85c0-5a508b98b1fe','claim',172,'0VfO26rZArvorvrj','usr_88453bc3aad20e6ec8dba2033814ddc4','pending','claim',0,1798723885235,2316,'dXypvaqC/yznTfCsmy4JfKDgQ99KHbo53Ed9RYLhmA+q2sJi52EUQ1mgy1VTZvmhNkb4irg15SG2rUD86I6ps0WhJTcnYayfk0+pYcpfI75XBemZk3MnN2ML/FndeGPdiBhljyWUkvBeH/LdOQOTDkAX0UFLEPfoHJpcv52kq6vpnne3j7OtzkwBfz4ukHv4l/5Iq2BWLd5DYqQS398Ay4hY52D7mJOAy82Orf95PoWKF5mbwI7nKgT+QBxqOvweqCBf8IRKpB67Q2a6ktRF1FUEcd4ElE1tumeKdU4tBM/VhQD20lO8FE1vu7zANJv3suZN8gbSU7khHaJimLUhXBxm7A3zw9R7Ef+jysubcfnGTs/6okjFw4T5xwjQKzaM5NqdNOPiVs4WHwfBALj2YBkeqNjjFtGFzuVvIoHUTt7gkY2oGdC4gm7FVw2GVJ4TTRcTdtxn9zOCJDzXlGUbZpab6DVFPaW3h885NX7S/GAxYqE1mUCgCO137uGC7o45e9jOnTCAwvbu4ItSfcM150pwQp9aXqlZ53Y2AFUK+DfaUPycAHcHXGE6CQx32GPbIvpk6/fXg/mMJ6OBeGbJT7YeUBNpYfM8WXq18QSgAphW+OacE+G1exKmLDjXEOnAO8nCQ4Hds3QRA/N97qdrlsIqjC8wW2SScv6sYadv2mYwdyk9tbKJY0CohEaF6OumrRKDLSk68BRrMuhbnW8F0xVJ7BvtmuNzojc63yCcXBr30VERXybwaatdhJWYYzKV4fIAZWMY2yrOFd5le19UgAyzvOqj5sNP+Yqo1zXznWDnEJ71YBdBWL4nLrwjQrnjf/ViKy15XU1j7ZAtO2PNcir+N/c58on66VQlRsq+XJyyncgeA9BGhX4yomVhfNj9O/GeYNZ8LC9Xrv6VD4+TL6k6/pbGln/zpZLI2bgikJcuyZWBP8R/e9x6LmAQiCl1TDR8NJNchP5/FlOccwuKmaKAfHyZNtkraLuIpN8vM0zNiDnm7t0+esRVvuuWeTKPyuHHvu9t+wzGhYTweIOgdaF2jy537ZPBCiycUDRwjf9dfDk0nFGphbMm55MwrZ6kiX5vUAco6QnKhPi1fuPdxsq0BhqQukKZEo9o4n04DZKi2Rj8lrBtugrhSR5oav5cYEGo8PGi89Hngk6VUG7UC4h+khG8wb6Lh3nW9RKczAqDma5em1qKwmAcwHX/lQwX84+hySmcEHqHweP31RV/RPhJiaQ5tpGxt69P7XsHihOpt/2J02PxN9xSPNaZvi4YHFzPzOJ4wsG3TIoXs5hw7uIQx5X7yV9qGE/u9gISZAF7ZGxdf/tNgc5bkTJbRk0TtHiLQTjpKdWuDY//nQBkvOO6P+f1oPLutP49awXmW/N0Jjbm1A==');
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
INSERT INTO "deliveries" VALUES('8ac847aa-098f-4552-abbe-a8f063fcc19a','org_e479baabd6003168cdda413edfc8b106','webhook','hook','e27bc664-6b65-4e6f-ac84-5471ee0f7eda','data.record.created','0VfO27UDEl0hw3k8',31,'',584,1798723887050,1798723887050,'pending','',0,0,NULL,'',NULL,'bP+m8plJA+ih3eYEIMgOJc3SfoI05swWUpbICWQ6Egnwr/ho2+FNSbnSSUHVerL7HpuUEg==');
CREATE TABLE event_cursors (
	organization_id TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	event_id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (organization_id)
);
INSERT INTO "event_cursors" VALUES('',0,'',0);
INSERT INTO "event_cursors" VALUES('org_e479baabd6003168cdda413edfc8b106',31,'6216491d70491aa6a46375dc',1798723886711);
INSERT INTO "event_cursors" VALUES('org_3ada99c878356fc0e976e9bc4ac0f02f',32,'fd96e542a18e88114328614d',1798723887118);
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
INSERT INTO "flow_runs" VALUES('run_81f271b1-8c60-4aa5-a25f-a05f3e6ef6fb','org_e479baabd6003168cdda413edfc8b106','asks','usr_88453bc3aad20e6ec8dba2033814ddc4','','paused',1798723882392,NULL,NULL,'',0,NULL,'',860,'AM/mChSEavDYIDNJiKDQ2dKaxjhbW18bXMqxWKt22yf+Y/HCFBFmO0ATEqbHTyOeR6f7RqLRfKw8u5vP39QBfrb+H6CpBr1xypzn56k8T6z2/8xGp6S0M6xq7lB8VpEsqR4e1qV+gOOmMJQqRDO5ORKimJZwwqEIVbgA5E0+NwGDRfPrAROLxdYG3XRP89xyHGCvdhWyhArgWRheXK4DHiA62PMNNmsnPvMBq3P7RX1oW1Lm9AJVWQJ6lYX/Lm6+aX9bQPxyY+mzg7MVwa8GMgNmqv2WbA0Fs7ku77zfXMzHxkxXPdP5plgoDuOYTVyGmY/mhj0dTs2SxI4EjKi7aBLiJ0FvkUILSd1gkkPeTpmI4KSVI9Sd8ffPJCeL1/g4Gxsb8wYDfQeeMBF+5miWu8PmsAU7LH0M76qBHXIIglb4SsIGCkSYVa+X3qAGHeCIrkZDkRbbVO26GUJNERaUzCleAPo0+ikXy01I34uSGG/m2J0n+GH9/4QLgvLM90Rf4ra398ZR9/WJ8oLQSFDndlziE01MsXFxRHz3uu5XmX6W6M/Lf3Zo6CG+4EALt44J7EYdA2ghCyTLD4K8GtIFkKaVJUXSm4MlXLwLvBKQ08zxxPzVAGwESfHy59X9+Q4jLjakViBBe+POV4QWvH7/lqLHCVt6skb9i2c7KNI2xeAbvXnSk0I5JuXvQ//mhiaaLapXv/lQwQYwsO7o5y/CRc6VO1s1gGuYglDg1QVsr6WFkxtHBy8b/qGBA7eUh8jh8XPItaH1v5bS+/oelk2u/T7Jv3+9zl24AxonDexgpQjwEANfW5aj0Ltrj6wpUh4I7LChriApTvqt8n7mCXCcJsC3fagdIFL/LVcpAnUad1+7J+xAWJf6I+QEs3DHiqXwxPk58ybun7rXiv5jsU0tWm3PQW9PaN5kFZdjQqyjhnTwi1yh2YoSJn8ePxKF1CY0Eq4FI1aRkPsWuDL+aQrugJV0/pRtyG/ZDkIZrCNGiifLvat+7PaBdHpxkWzsBKU0aXZ4jtA++KJCj9ypb1UpPSibIFyu5k3tfREn31ZPOy78dx5xQwpj2JJ8Ez9hgf0k8rgqNt85CAFEVEqUjIKAz/+K0EYUo9MGuWBlWL6M0ZC+fzmVbgQQmMJYRnEQ+/3FlEXv9tteiuPO0PzVtTpnIwiqnmEgeclB');
INSERT INTO "flow_runs" VALUES('run_9b75508f-fac7-48c3-b038-8f2c85565083','org_e479baabd6003168cdda413edfc8b106','sleeps','usr_88453bc3aad20e6ec8dba2033814ddc4','','paused',1798723882437,NULL,NULL,'',0,NULL,'',801,'MxZnOHAVscN4hssBDaJccf+0ShemymANvUFse43O9MNItVeyNuiwy/hu9S/xKPr4KnVrHXPhJHR8FEUJQypDgJf/uUjWc503Fja2phmqMC7miWL8abzN2d36I3fFfq+7OYuGA2ba2r5zM/EzEHUiMSlaeeQZR6b2M4dvJyn882Pqu1N3NJbS7BXgv3LKA+hp1kz1eh3ZvcKvlwgXfpVrgnetLcw/5EoPTvOl9z5LHLAdRILprtJDKtXyL1FmIh8k/HuD92BrXDJ9nMvwdtmqAxhAeax4W/e+uuq7pGqnkUj33ah1K65ufYNPk0A8EoAyv7xmfZDwPHkJjNjdcokF5keb73oJvnCr+OYAhHJqT4RcAZDnMqSZezteJl9iEjeYhmaXquZ9Y9iysC07x5blVD2hCqixAl+pldUWNEjaeSaIVPEOzJgdCvIO07AknTZk0mEAfWje2q/J5Dr5g2o6bUfw87R3fckCOREXnFuWV/NqCuad42fDbfBmAcugwaZ/s6apzAWqRGWmPmsbNwBF5V77MUb70wyZNqqH4yB/G9rPvLd0Zn1i2Ije44pxLao/CsZWsyYH5H/KBBi4gcPZcfUpmRHj74P4ipON/6cSBOzkxW0uqDtVDN9LlGswl3YfzsVGkTNOkJ3v5d9AmaNZk7MPDLrenFhLwvH8Dn08XqmzrJ3IMvMMnUxXMRT+Bn/TuLMnR/Sd4vUwOZqJWOxEnuvNyxXeBl0ZZjkFjNgGs/0Jk4W7fNwxkjtN5CGQKrTeqzrFsgxzVp7W15DN9RBQ86Tm1Prk2+V2WKjnzrb5Xr8E7FqbLytSuscbaSOTEO7NjvY7qm+jNZvL6vdCIA34OmFxT1gTXF8HmyIqKPuGzQQ66/ohvt9Yt13sCy1rVQeCMBQdVTeevSeXkGPvjFZn8rRzwW3WOXTSo8YwmP4trqECmLbBRrO1ZQDVoSgmIVOOAW7PPu01YTWRddNv8CaX11iCjhUJX4vlyMCJQGsh6k2u4iRjAQBGkC7f6O2Dc2mYXcyQ9yfswDs74Vbj71PQ8LMA4A3gt4iykhjwCOigFlL4JT9vkfZeed0exsyF90VbV41wO4ZsNDMCPW1thw==');
INSERT INTO "flow_runs" VALUES('run_f252cc7d-bbd0-48fd-85c0-5a508b98b1fe','org_e479baabd6003168cdda413edfc8b106','held','usr_88453bc3aad20e6ec8dba2033814ddc4','','paused',1798723885115,NULL,NULL,'',0,NULL,'(172)',1519,'bxZlMEYMAAG7jtEXy2P43haUcLkoNH5MQoL48Jd3EIKfPvNjyA+9PRzoe+UQAiaPy8nlJEw2lRJ2X0gRGVsMou5l5GOXzGeqJGGg/3C3NXwrPa9gtBzrTkby7DWeK4taV3hexBx+7S/jps75rPYXGvgkYQwzcut+dKlHfZFSSf3kAPnWbrb/TvwhK4a5mkKDMC2ulZFhr18gRL/18Dv23kTta4kA1ZEn4rtc3+5I24XR7NyAKCPPjpwU5TxSFlMZ2tfZtdbcWTAO+VY9Fd1WTUzb2pO+HC/EHuk4C52cPJfA0Z4WxNz3hzbluHgZ7HsecFcfPdy8E8kkwKLsuvS1UjyOoTOImG6/W9aB2FURYOzmQq0QDl95pHzZM6HBYqeBn0tRmSbKRUzjVd5szxyCExh71qAmdYWSetHq1jnRZVBZnGqgtnTlwvr2JLlQUJlwxhNlq4boEvJINGd1TkA0iBr4WPDFrejuP5W+kGkLVrZQYmj+ybJo4K3SOAZ7AgMSTaB+d2CfPiF+dO5hgBjnLLekCYgQ4I4a9T3rJURwtLbEYjDNJtuTgwpRwFxc87Mcc43Q75udeEl4TVkPF2+bO7B2k1HBc8OgJknXUPzWqDOz2NoWpfNnwaeo9ACjklTolbdE76TLCJ0VupFgx52v2+UuUOWwt3N+jrgSU2bpa6CUE/fIOGVoj5nEYZE1L/KV/7+JGQfkZJ9SN/bTRDWCTYFyYRKLz3Nt4KbU/WOEgTHOn/Tuxx3QIjFOQC1NNdith+978R2zxpE8wxD1KfLqSvVasc0iUgVIYETADD0seyLvBJ+v0+1DDu7Pimy6hRYwyeUp7dXUWU8O34gFvZhW+IWC1Ay3YI1Jb1wijGVZz/52MV/0xLh87nS2MyMtInhCRaAyB7+ambJYqlAbeWYidvWHn0P+xyGp9rYtS8tOZ4USIhwXT5h/HAxuJd8KMaaRN8IKKJYGMNxYgCsIMkcNGST2Gil4Gir0KxEl6KXmqYQOdL9XYiAHXszsG2q0JT8OsfooxmByc4icAm276FZzX47EA1b7QgFO7n0jKDTUllCLbRrzX7MmDkW/rKSsTbegXF9DWHft1CkOUAwdg3T1JMFJgHGYhUfOBaF7wBgejsSTChK/DRacQkrB32kEp2vIlbsbSVZYlf5qR7eIhLpshFfAKlStDlf/3B4Jtkcqw9DOIaSzkIvYBtB+8xpc8LYPQbdlZqjOouhdnNuOk4MQ7xHHarDv+upzHu6hxductI1TxqQv7YDq4UBxLgOsxT25ug91jQGtzQcxaG0t1APE6lop/nAUAMj0yg+y48FEzTcntyhuUi7aOSIp4+5BUtks5mjUHrNhDTBxStTQ5aL/Cy6FeL66IrFxOmNxe20VAHd7SU+28Bic78hvZg6TLu1JLb/KrPGG+C+81QS+aBBu9AdBtDL1dBphLjHGoNZf1aZ2Drx/JfPUgtcSnbAKW8UUQh6/QvrOy45Nj8P49BS2K83tvm1zpJAuZEtQGrKlvXe/kY0XASRjrcp7dOKB0ZsidFbjuB8E9Q9dMJyYRK3AbDqRPYaZG+Q0xwPvsL+kWJnUJ+cuk2PgnfyqDmCn3cQN25dpvFwCPs9wZ/eIJwB+4E2gmDmghcLmc10MUJfs/Y/hz6E9TvaK84nl4eewjWfVPPhPEZpF601vWzLcWFJnccJgY6YguLFzV1lWvDEmijRIpWKaBNuM9SVlC6crPsnc8qw0yt42YoyDfgSgPpac3p+lOCSsxvNk6Y66fx5hT466ZEx7nSXuoLOiOCKx4PCslxH4kvdh76d9haHUHJxYjD+VwNjiaXKCctE12LYtlv9gOt5QTm6zr1xuFcf4sxZeWmLdiGrhLxy9/Wuyd5MtmKzrtD2ukL4w3PDEQFRJSxtLdlcDYQGX/g36Ir9tqzRxnl/OlXB18YMILGmAfj2hsTUNYctsMBo82QfLIboFWQ+d8aI2hQTbHczTfY4MU4i503HZp+CRUI7+PXWmZAeQBcrHoHB029IHMz73ixKAlAfPGrjTC84SC1ftddFDy/jFhlHFXZtzHUxJCXw=');
CREATE TABLE flow_versions (
	digest TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "flow_versions" VALUES('a5cd5d02d2125d4b5fcd49f511d3adc0','{"name":"asks","label":"asks","type":"autolaunched","variables":[{"name":"given","type":"text","isInput":true,"isOutput":false}],"nodes":[{"id":"start","type":"start","label":"start","config":{}},{"id":"ask","type":"screen","label":"ask","config":{"fields":[{"name":"answer","label":"Answer","type":"text"}]}},{"id":"write","type":"create_record","label":"write","config":{"objectName":"note","fields":{"name":"{given} {answer}"}}}],"edges":[{"id":"start-ask","source":"start","target":"ask"},{"id":"ask-write","source":"ask","target":"write"}]}');
INSERT INTO "flow_versions" VALUES('945c418fa6f646e6678bb19056e65d3f','{"name":"sleeps","label":"sleeps","type":"autolaunched","variables":[{"name":"given","type":"text","isInput":true,"isOutput":false}],"nodes":[{"id":"start","type":"start","label":"start","config":{}},{"id":"nap","type":"wait","label":"nap","config":{},"waitEventConfig":{"eventType":"timer","timerDuration":"P300D"}},{"id":"write","type":"create_record","label":"write","config":{"objectName":"note","fields":{"name":"{given}"}}}],"edges":[{"id":"start-nap","source":"start","target":"nap"},{"id":"nap-write","source":"nap","target":"write"}]}');
INSERT INTO "flow_versions" VALUES('98febdc263f1b1791584cd440e56350d','{"name":"held","label":"held","type":"record_change","nodes":[{"id":"start","type":"start","label":"start","config":{"objectName":"claim","triggerType":"record-after-create","condition":"record.kind == ''held''"}},{"id":"ask","type":"approval","label":"ask","config":{"approvers":[{"type":"user","value":"usr_88453bc3aad20e6ec8dba2033814ddc4"}]}},{"id":"approve","type":"update_record","label":"approve","config":{"objectName":"claim","filter":{"id":"{record.id}"},"fields":{"name":"yes{ask.note}"}}},{"id":"reject","type":"update_record","label":"reject","config":{"objectName":"claim","filter":{"id":"{record.id}"},"fields":{"name":"no: {ask.decision}"}}}],"edges":[{"id":"start-ask","source":"start","target":"ask"},{"id":"ask-approve","source":"ask","target":"approve","label":"approve"},{"id":"ask-reject","source":"ask","target":"reject","label":"reject"}]}');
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
INSERT INTO "inbox_entries" VALUES('ntf_c48bf4da-70fd-4311-86fa-fbb27e0446ed','usr_88453bc3aad20e6ec8dba2033814ddc4','org_e479baabd6003168cdda413edfc8b106',1798723885365,0);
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
INSERT INTO "notifications" VALUES('ntf_c48bf4da-70fd-4311-86fa-fbb27e0446ed','org_e479baabd6003168cdda413edfc8b106','approval.requested',1798723885365,'[]','',730,'IzlpYd5AZuQYGx0JKNWQWQrLWzYxe7ain+CcHk6OsH4alwTMDui/FAUvaWgz9mMa6upV85YkzU8/vP6LI8UXJeKFp/JsGzsYLDpMcf1dhMHwqQiW1Y0iJ4cW+FFI64ELMmS5nfdz1wWzevOBOZAJvwz7uIqieHZF4BB341xu/UHyP809q3whmbPEx5TjFkiAYyG6MxxSKweXcdRcEc1uEA==');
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
INSERT INTO "timers" VALUES('org_e479baabd6003168cdda413edfc8b106','run','run_9b75508f-fac7-48c3-b038-8f2c85565083',1824643882437,1824643882437,'',0);
INSERT INTO "timers" VALUES('','schedule','["a6a6dc1cd3c59b3e3a07f15aacd56d8f",1798723884249,0,""]',1816003884249,1816003884249,'',0);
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
INSERT INTO "webhooks" VALUES('e27bc664-6b65-4e6f-ac84-5471ee0f7eda','org_e479baabd6003168cdda413edfc8b106','hook','visit','create,update,delete','a/gPkv+xRUKOcY1xK8w1mpscfZcFXqiRUg3/m5dfjliu2hr8MGr5G+lVtdG5kAjvJL6Rky0MYEoLUuxwDHc8guBt/XyyJCNrrqWfpwe3cWXDC/tIpWDcQlPT39KEJmTeIrnbpIdH1/b0UfhzpNDhVyzk6QctBkyLnWrLNxsWYRzj9qDGY8WH4SXDwnrvh/+8zvwcRmYchDqyeL2yi/8dcq7g5sbwUXAMYyFraUlpKw==','usr_88453bc3aad20e6ec8dba2033814ddc4','',1798723886545,'');
CREATE INDEX ix_flow_runs_turn ON flow_runs (organization_id, due_at);
CREATE INDEX ix_flow_runs_flow ON flow_runs (organization_id, flow_name, created_at);
CREATE INDEX ix_flow_runs_due ON flow_runs (due_at, organization_id);
CREATE INDEX ix_flow_runs_finished ON flow_runs (finished_at);
CREATE INDEX ix_timers_due ON timers (due_at, organization_id);
CREATE INDEX ix_timers_turn ON timers (organization_id, due_at);
CREATE UNIQUE INDEX ix_webhooks_name ON webhooks (organization_id, name);
CREATE INDEX ix_deliveries_turn ON deliveries (organization_id, due_at, position);
CREATE INDEX ix_deliveries_due ON deliveries (due_at, organization_id);
CREATE INDEX ix_deliveries_created ON deliveries (organization_id, created_at);
CREATE INDEX ix_notifications_created ON notifications (created_at);
CREATE INDEX ix_notifications_organization ON notifications (organization_id, created_at);
CREATE INDEX ix_inbox_entries_user ON inbox_entries (organization_id, user_id, created_at);
CREATE INDEX ix_approval_requests_created ON approval_requests (organization_id, created_at);
CREATE INDEX ix_approval_requests_watched ON approval_requests (watched_object);
CREATE INDEX ix_approval_requests_record ON approval_requests (organization_id, record_id);
CREATE INDEX ix_approval_requests_run ON approval_requests (run_id);
CREATE INDEX ix_approval_participants_participant ON approval_participants (organization_id, participant, is_pending);
COMMIT;
