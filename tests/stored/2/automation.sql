BEGIN TRANSACTION;
CREATE TABLE approval_actions (
	request_id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	organization_id TEXT NOT NULL, 
	entry TEXT NOT NULL, 
	PRIMARY KEY (request_id, number)
);
INSERT INTO "approval_actions" VALUES('areq_a0f5108b-1304-46bb-abae-12cbe1b497fa',1,'org_d9ccf827a23acc12cea04a6ad6309d50','0vl/QQXfOPii/53PtM+ctZPJ+5daWxmUklV12OCjzCcISZybhmcPoslnInKCWQ7VMXY5T0O5CNMCPPkUfClaL6t/pM2KysP1NXROfUSYAB9JWhWvRL0p46/7r3xfZiudz49rJERlVT3LA/IwygRAvcZ9');
CREATE TABLE approval_participants (
	request_id TEXT NOT NULL, 
	participant TEXT NOT NULL, 
	organization_id TEXT NOT NULL, 
	is_pending BOOLEAN NOT NULL, 
	PRIMARY KEY (request_id, participant)
);
INSERT INTO "approval_participants" VALUES('areq_a0f5108b-1304-46bb-abae-12cbe1b497fa','usr_927342e7035ed8c92ca4843e7938edc2','org_d9ccf827a23acc12cea04a6ad6309d50',1);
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
INSERT INTO "approval_requests" VALUES('areq_a0f5108b-1304-46bb-abae-12cbe1b497fa','org_d9ccf827a23acc12cea04a6ad6309d50','held','run_beaee3c5-05cb-42af-b40e-383e5ecb6d29','claim',172,'0VfOWLVNppVOazWU','usr_927342e7035ed8c92ca4843e7938edc2','pending','claim',0,1798731090613,2316,'x9+xs+71fVCRLqyKhgNTmECgDUxlefQj+IKaFiFcfPMkSnFR2MPH6SrjgJMYRIhHpqhsedhRogennYDC1BssD/HiQuvgaXq7RgXZzQmYa0SX6ifeSzFI0+8stORFjq2YJcA8gD/UfOP7VCPaFxU4pGVUii7jtDLMbKt0HYYbCjKgAK/aw5hxVzhoUrkoZyCU8OHWimm5VFGvlx4eILbEwrVQNO+tv3Vlh0mhAZB4Lq8YY6stQe8GHsJW8MVxl0y9H8DpJJZPaQf1nx9RAG03PGFr9UCmMlJLP8lPRuFof9gX5pExO5+fcknZfcz0qFaDwLhXXXQ/leKoFZ/sdmLxyVal3HSTKQk79foR0wD/OJLX/kd6tGglBBadgYjTC1lTi3JRkbfGiDzYZUqukpy3+2gJCDTNi7BzpJ10TwwnMmc8RX69Vkvb1DrUzJ9TU7ylB7Vmt/0duqZ0vUdGZNX3t2HhESbW313XL1MENG5Z4kB0EQ3r7a/bhdIeKOnRr6W+DLYNwMkZsXzpetjJmz77HCSxBkJ7yxu+GaS+x5JFXFS+RS0aSXCLQi2HuP/ryHQwcurvKNm+Q1xSbgGUG8UXwo/4gmMFbaJdoWSK281PA1hqwPljVkE7ID9TvPwo9MdmjCNMcGC2NQ8l5BXJvwhCV3BAcFS8TAgtTjxzPDsZK+zH9d78f76WDlW+63DMrg2GXOrD2mzwKiOLlfFu/mljxfL+xCxXnkwX9g8YeDbX82NQYzBjewmM655+mnHcxRFFKFYtBdUVI6N01NfSWBXeQyRxp13iLaJTKHY4ZayKtP049OtmqZ1lMxuCv8jmHRtO71z6II4ZoFKK1hrbplZ2S0IGdwxS73s2bHB8uweKqP7hGQa7lsfx6K+03JhmunthWktHDXoMBvcbtThHL/rAj5Nmk1mIVMxS1sf1ofP/+goZTZ9n0ez+s9nJgasNt7CTxCFKlB+PVGIIO2DyL/Qm5sm65626GT/G0vRQdJrHr5OqMOoV0jAuNNrVJToY8eVt1TUTcG/M+priUSmv/VNi9xKhif07Pylfp+ayZJ++Y6kbfjwpCjtj8ynthsAVstKRrxPNEaKd9Q0Ne6xnpRihwvaC2vkY/BrGdFf5nXmBp9rurZcgy4Q2TELlY3wFeaoWjXyiktwpZYx/C308F+8eJiLTVacPbhykS5Rz/psVoOI9DSMmg8EtQ+KFkcLORkC194BVysleB0EtEh4MOxw91PuSuiR4DdHGlRSAyFNxCd2ug0GhnXsejLlOeiLw/lchBma9ydVfyk4qqmfcaifDm3Yw6SraVRMPCkHaKeCxakwFDEsSaXPMGD/K/aGV4P/3PiOaIxYdXz7+D2phvA5Se5xmFcTflYbUg9tbdmivtlSen5z4/A==');
CREATE TABLE automation_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT automation_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "automation_version" VALUES('0005');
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
INSERT INTO "deliveries" VALUES('c6b686bc-f458-494f-a117-8f430427e738','org_d9ccf827a23acc12cea04a6ad6309d50','webhook','hook','d35f9103-4580-4eb9-864a-076c37d82762','data.record.created','0VfOWLbWdmw2LerI',31,'',584,1798731092622,1798731092622,'pending','',0,0,NULL,'',NULL,'A7MMDFhMyBUv20ojmfU3rhTy8eeeSAYMhSjT4n+IEPv3Xi43pp/VXQfkgoFsoXl3SQMf5Q==');
CREATE TABLE event_cursors (
	organization_id TEXT NOT NULL, 
	position BIGINT NOT NULL, 
	event_id TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	PRIMARY KEY (organization_id)
);
INSERT INTO "event_cursors" VALUES('',0,'',0);
INSERT INTO "event_cursors" VALUES('org_d9ccf827a23acc12cea04a6ad6309d50',31,'3e55996265423f338c87bebe',1798731090826);
INSERT INTO "event_cursors" VALUES('org_a8803d141b116e09f09f81441e5fc95c',32,'7d07a8ef228b1991cf6cf86b',1798731092646);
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
INSERT INTO "flow_runs" VALUES('run_c9fc4cbc-1d93-4072-8fc6-b3a1d8a539da','org_d9ccf827a23acc12cea04a6ad6309d50','asks','usr_927342e7035ed8c92ca4843e7938edc2','','paused',1798731088390,NULL,NULL,'',0,NULL,'',860,'Gl1gX4WUcLE/lk3THkyjOlkkN6ADm0NAEMYWAyeCiuTsM3xvH3wIvPBzmSZ8O6OaMIWm7ig0/mPCp1P6j/RIsVb7wZEZVSI2tdNLQU6Rc7AyBdRYp89LVxfxwSoVhdrzkeFv+F7aUItIoOJEy/K5qQk99B2nSu6awlzM2o3v17rLAU7cXGpBagbDxl6pL2XcegJ7XzJtvrAAhIv0uc49Iy5J1X6DH5cAB2FiyzDPg0H14LKpUbZhn/pWpzyDFV/mhwI0cwRFnVEu4o7/mUmmr0MHSHQkvJFiLs/Yvnxk6Llmn9+mMvfDCkpq+k3qTxHjC/zXKcrpZAUD4rkEL7pM3ZDeD6+EerY0w/HZuC9UoShYO9A9YvW5yzuKB2GJRNkqXomRFgkqJU5dpJtC+a1rX6+PigbyT2Mj4TpZqRgUWVvIWn2o7rmKvIT8LIktCwazdvA7I5yZfkn4RLWdo86yslSxLkV9jS6rDN/uns3P4kTi36MI2CEmxLtQ9Tjdc5DfN1HfciHoEVF7UiM6icb9B7tQazMPkRf6m2O3Uhw0ZhHKiHzLBMPs5sv8zrmEf2zwkhVLm6wiQ9N1KBZJm9czoAXGa2WhP9sAiI+UQ8WiXSZE/sdO+DIiPruge5YocPloCwmmh5vNihTG+wio5s7G0G+AFRzfSgzV4WI8kqcooBdsAr60Jrb+Ed/v2mW6pGW8cLrBpF/ocTppIgZMbyRCK7mtpdkhPMWrzBwGS1LL6pVZGqC7JC6fHI+UszxSFLePlWUHo11X+ldAunm2qn1GUPHXO4t8rxSGCpSGK5WPrLpTfUH+nM0LW8osgFZybyhPzoWHmSsB0SocuW9SYvT7mOdSlwV5hEGZUXedwXBpoP3gzYjvNqs4Ekt5DU2xcJbJGHCwlAHw6ytFEmX21mjHrwii7f6XAIL3uMStBOIlDAK8VMEmSl8GGz8+AEATUwCoBIrDwrWEyvOnsedP/FZRaQ8oAj+SaReH+1ZSS+8IGGN+lX6lRAg4gwsOjecvBJM2X8Yo4ywG2iWp0DUSj1XrcRoRnckQXtdBM7+PmBROxQs4eLod11EP3yRNEDXgt1JTgAZsCTtOSZ/zLLN9jMx0q04FHai4M655ZmkGE61UzjPlTvP+LfS8+2g7Vbw/eTU1kFyDpKLTCC8YPioDAWn/QuYIz7uTPIWu');
INSERT INTO "flow_runs" VALUES('run_2ced6be0-80ea-4b9e-8339-1f282b5532f6','org_d9ccf827a23acc12cea04a6ad6309d50','sleeps','usr_927342e7035ed8c92ca4843e7938edc2','','paused',1798731088400,NULL,NULL,'',0,NULL,'',801,'js200xvKl45gDabhx+hSx6QRvLn3qcUbG/oaC0veFap909BFSR67AcekEiuNITt+1cB4+38LsxNP5Zf2OsMP9xVDfwJ2a+jomDMw4xBEayr+T9pZoNTuChTzeZPlVmujya65xyCzK9y62DDQF1QqV3NxKZYj6WymRbRQTuYVt4SLhjUDk/z990sTG8ePvFPFt+ASVzq1mKJ+lraZs53vg1shuMk+r6rcOYAMsk+03d21nAONE0myfJx0/JZ7mzsi4MlZRfRErfx8Go/kTarayB6P1xzRdvJcN4T2Wg8FCo47zYi5WEreKV/KzdoGsTucR71DV/wM6vIebyEfqg23E3U5BIIF5iey/V575+S6jYzUo9RYayB9EatAjgkvRT/0dW5+0Ou5F49w3TjwSrWZ3+4PwM46fyN9LWw31falanPqYET6q/+FDxNrknGu97rkhpRJh0cH5Gg1r6A5OTZ2dEmGgalAlmR9p5O44szCtx1gwAOgEbtPKPhSCrSVZPT/q/oqTLcgDQX5E6/dxP+UFYHUaew1DauZu2YIXB+KZJV9GhRZPAUPh0AGJjt4aaXDsbCrSNUkRHCXKCHOBw4+L10aptEg8wbZvVwySYEVXSw/jZLnOtC+f5b65mcl/AdFbrAb5VQA2WP96mirFa3H1Y77GlBfmkbgfh/3znrCiTGgx78eWFmBKiBGjib4Cd7bgPDSIBqu0avSjiXAStWZtA/P3v0rip/eANv1cUBtYCkJPcLJCDzz6nzoQyXIUy72RXRZunW2PzdbwW+CECh5h5tQVVFQcVPMDWg271oX6LKf/nWiepLLW9MOHuFth0tUjweSInYa8HdH77XWpZkM3aSnWBFAa/nJ4th9ojO4rT55M1V4HCXbDqUXQvQDIfAbsU9VPhUdyiuE+SYzNuIIetb14r1FNgNjQ9XnbKhR/QMFlx/6zVzLaAY2Qwx4xpBWD6wRBy0JzclILLv9m8a+E0o5svkwIMcEHNqKMJlp8QUhEDqVUXNdcIRc+gOp0UrAy/WYQYWklAK57D5ZJvrIpmSx56KqycZ37VquHJEu5oTwkpIUQolhelU+Qf8ZJjqYHGV6kZGwZR5nIIhOpQ==');
INSERT INTO "flow_runs" VALUES('run_beaee3c5-05cb-42af-b40e-383e5ecb6d29','org_d9ccf827a23acc12cea04a6ad6309d50','held','usr_927342e7035ed8c92ca4843e7938edc2','','paused',1798731090599,NULL,NULL,'',0,NULL,'(172)',1519,'j1woIbtlMnughIstx+TcKqSI3EyeMnDCbgUCBInPB+U0X0QNSUCRmuXHZwp/iiCxlG61ROfXAHPwFt6tY8H+jMyjBtnZ/KXg2weLvHPUxYxaxKnAnTT61gi+yIAPVwP5xp/d3RtvWjVKzs+JWL6/C/aQ2dSNy3Gcb42DfbpideQe1il8WtVIkWwUVxrQroTK7hAF45a0WEoB8/qURW1yk+J5Cg7zNCtIiQiAS7QtAquUvzxo63SqSiF7mmVsah3R47j9Fer4vuPVQRMUb71All+z19HYaJ5bOJYFvS95ok0C4BDosFIM7VIaK4t2XFJucgY8ZpPbQKi3FAIXLFG4o6JTA8PebnWFSoBaqFRf7d47v0SpXxdpTVWf2KZEQzBa8mgYwC4MJcxlNe+SE8++YuoqD/7oBTmIaS8Ls730CvLwI2RkQDyeoopEHpRfBRdcApJBFx9Y28JI25C5/+5Vb78E4tT+rvZDz7yFeHwfN2i39HZ9BIrJYASRAZq2i7pZLu0y/3XU7DP56wxWVAvWM0Z+39DjMnqbntxtgkZrTU+SYyU8eUjE4EtaBoMy/hqTpp+rkn/tBIjET6W0axar3A3fYsZoaY9NCyw/jqvAUF0MWiL/RKiEA2R1oC+MBwpTC60WuG6ckT7AeikxilCG6F2t46qiDczlFg1f+vF0C5AhZ6eXi3hh1DF7KMfl1abIGLR1ajpZV4RI/j/nNcWjCJwQoYsxst7R6v/LSBPpSzNPJqaTcpraNPLtHupwSDTUU2BlxHgrbllLQ5lNCa3iYqhl8meeDJ59cTm2eYybqh65BmcUY1OWhfA1w+sJOGf+z1y/+UTG1ujDSYhx5PJj50und3DuwKx9xxd5ZYJQVdgBP43pV5gsn3pu4Je44HXWwZ0UbK6afq9UkRYpMb2dhxCFCkYJ2f3zEIGNSKF7Ds5/GvFMi6iQMqUvrwMW52lZy69FuyVQcsYDmB3B+Fd9ucoeSYrUhecSbCq2JxQgiE0FE9qVkNhqe15fYuFwk0oMw6Bkf3MOJAinLqNgo1wWhDJixkDhQDNqt2c6SivllCIBkh+RgWuiZibt/atEkGVDWz+Ch7GDDOLFTfJhzNGlOgUCOuAVkN5UVG4oB5QGgeEeV3jA1ZezVo74jYUSVNGBVaf7uV17Wc3IiVR/LCgm19zfjUfR2zMvT0AV9c0Z9kT9DUOJNmRg8yaAkIzXNhwbXJoqJ4Fz9rhE6eXWxA7fZaLJGJR6zddDKGKnTxzD9/ra23oP/BBqjhK6IQ3Z4fmm9h4F44MiNFU63uL7kUtX1AHNPf4UaCGIyjLDXqyzZLWUNjWZcsjLCES/UZLxvLGk6Bn9iRkimxwBIe/68NtcFe5yd/6FKigbA+nxhrVqCYXYtNwu1Nt9/X6IWn8qETRedDPUxhGC8+/lcVg9e5NT/XoqCBOwUK81Yt0XZF6okkXHEiWvfeVFbV50CSHDgXJtiZm7ftt0UWCLOmunZXe2z4EluBaVoSG1vBMxslw2/jUGw0Fe5DQYEB0jccOvlVnac9dfHMEvOLnpUKHN3NWaGTeCQ5b+kqWbLEiD2XXQNo90q3ZraXMPQ/cYIbTn3wTnFANJuqwASA9nGInx1tFYZ8M/Bqyqj58PMZo1Y425eZ4BBRMtOaS1yXY2aPwcv8HmBvh2jAIIyYnvMk3KiEhbRE1hfnL1AZDxfmQBOTCTIujF5yvReeJZ//O52L9JUVsucafbdkgd/ThhdoP0ETptWY+Z/m1lAJuA6ROofemtjogdV0HVuMFnTyJ84TY4GeS1TXZnJ5uejZXizIVZKCA8FUgL6+2q4F2IsxWAJjQSEzuAxq+QO4ys9HP7Uvk/gvfAXCV1gb2rq7rkmu/YiR2ZfHkk28NzDXzubm4pDZbIzwCc2FXnPlpAj9zfEx815tEMh7544Rpuwqk3+OtqCVJesmR5CJJfNESSrG51KSrNR0dL4lVX946u7l0cmF8EUr3rUFTh/lUAduI8HsQMtd+uKFQGKQtelsAY226z0wF604tNMxPiA/7QAXRiXy29eTLCwuzgzsOBUqp0eLM=');
CREATE TABLE flow_versions (
	digest TEXT NOT NULL, 
	document TEXT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "flow_versions" VALUES('a5cd5d02d2125d4b5fcd49f511d3adc0','{"name":"asks","label":"asks","type":"autolaunched","variables":[{"name":"given","type":"text","isInput":true,"isOutput":false}],"nodes":[{"id":"start","type":"start","label":"start","config":{}},{"id":"ask","type":"screen","label":"ask","config":{"fields":[{"name":"answer","label":"Answer","type":"text"}]}},{"id":"write","type":"create_record","label":"write","config":{"objectName":"note","fields":{"name":"{given} {answer}"}}}],"edges":[{"id":"start-ask","source":"start","target":"ask"},{"id":"ask-write","source":"ask","target":"write"}]}');
INSERT INTO "flow_versions" VALUES('945c418fa6f646e6678bb19056e65d3f','{"name":"sleeps","label":"sleeps","type":"autolaunched","variables":[{"name":"given","type":"text","isInput":true,"isOutput":false}],"nodes":[{"id":"start","type":"start","label":"start","config":{}},{"id":"nap","type":"wait","label":"nap","config":{},"waitEventConfig":{"eventType":"timer","timerDuration":"P300D"}},{"id":"write","type":"create_record","label":"write","config":{"objectName":"note","fields":{"name":"{given}"}}}],"edges":[{"id":"start-nap","source":"start","target":"nap"},{"id":"nap-write","source":"nap","target":"write"}]}');
INSERT INTO "flow_versions" VALUES('042835a3ebdd6edfd84b14ac316b74ff','{"name":"held","label":"held","type":"record_change","nodes":[{"id":"start","type":"start","label":"start","config":{"objectName":"claim","triggerType":"record-after-create","condition":"record.kind == ''held''"}},{"id":"ask","type":"approval","label":"ask","config":{"approvers":[{"type":"user","value":"usr_927342e7035ed8c92ca4843e7938edc2"}]}},{"id":"approve","type":"update_record","label":"approve","config":{"objectName":"claim","filter":{"id":"{record.id}"},"fields":{"name":"yes{ask.note}"}}},{"id":"reject","type":"update_record","label":"reject","config":{"objectName":"claim","filter":{"id":"{record.id}"},"fields":{"name":"no: {ask.decision}"}}}],"edges":[{"id":"start-ask","source":"start","target":"ask"},{"id":"ask-approve","source":"ask","target":"approve","label":"approve"},{"id":"ask-reject","source":"ask","target":"reject","label":"reject"}]}');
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
INSERT INTO "inbox_entries" VALUES('ntf_dec34974-2d51-425c-bc87-809bf4f462b6','usr_927342e7035ed8c92ca4843e7938edc2','org_d9ccf827a23acc12cea04a6ad6309d50',1798731090631,0);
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
INSERT INTO "notifications" VALUES('ntf_dec34974-2d51-425c-bc87-809bf4f462b6','org_d9ccf827a23acc12cea04a6ad6309d50','approval.requested',1798731090631,'[]','',730,'u3OdwseLLGY0TfHSv6MI8jzjjpYIOQ5RxW2S0+pdZ+/3bOcaOvMd0gONJx2FJT31z+2Yrd+bPhQvQG+2Z8NNsUDOTNFyD7wBcTRxRdLXQvij3zZu6482w720MdmfhWPyMHGE4krbO3Zqm42f1jn5p8r0CkirIjefkdb8Fxkxz1f4i4EmQvbbdPtvzlD9lXx28I5LL4ggGlf6n7wuwWGr/g==');
CREATE TABLE schedule_cursor (
	revision BIGINT NOT NULL, 
	PRIMARY KEY (revision)
);
INSERT INTO "schedule_cursor" VALUES(23);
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
INSERT INTO "timers" VALUES('org_d9ccf827a23acc12cea04a6ad6309d50','run','run_2ced6be0-80ea-4b9e-8339-1f282b5532f6',1824651088400,1824651088400,'',0);
INSERT INTO "timers" VALUES('','schedule','["a6a6dc1cd3c59b3e3a07f15aacd56d8f",1798731088403,0,""]',1816011088403,1816011088403,'',0);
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
INSERT INTO "webhooks" VALUES('d35f9103-4580-4eb9-864a-076c37d82762','org_d9ccf827a23acc12cea04a6ad6309d50','hook','visit','create,update,delete','yrJHEId3Oe3jfkXDV96cc/mqHPRYR+xKb06FH9VDNobT4uUT/zHtRCDaePm5qZyiXhbALgs0ujwbFWusmeDR4u+meS5XiNBksk9VaHoJqoMHpWAsxIZHgtm4feyIZNVPpTFJgGjSpZ1A1EzedfaI7EHsiJnr0dAvUCEH/Yw7Lv2KYu5MQKXiVdi0Ky3KqWBARiH2sHPHkZx8s8CpaYYf6ij5oDaSZTZ3L0UBG/mPQg==','usr_927342e7035ed8c92ca4843e7938edc2','',1798731090785,'');
CREATE INDEX ix_flow_runs_due ON flow_runs (due_at, organization_id);
CREATE INDEX ix_flow_runs_finished ON flow_runs (finished_at);
CREATE INDEX ix_flow_runs_turn ON flow_runs (organization_id, due_at);
CREATE INDEX ix_flow_runs_flow ON flow_runs (organization_id, flow_name, created_at);
CREATE INDEX ix_timers_due ON timers (due_at, organization_id);
CREATE INDEX ix_timers_turn ON timers (organization_id, due_at);
CREATE UNIQUE INDEX ix_webhooks_name ON webhooks (organization_id, name);
CREATE INDEX ix_deliveries_turn ON deliveries (organization_id, due_at, position);
CREATE INDEX ix_deliveries_due ON deliveries (due_at, organization_id);
CREATE INDEX ix_deliveries_created ON deliveries (organization_id, created_at);
CREATE INDEX ix_notifications_organization ON notifications (organization_id, created_at);
CREATE INDEX ix_notifications_created ON notifications (created_at);
CREATE INDEX ix_inbox_entries_user ON inbox_entries (organization_id, user_id, created_at);
CREATE INDEX ix_approval_requests_record ON approval_requests (organization_id, record_id);
CREATE INDEX ix_approval_requests_watched ON approval_requests (watched_object);
CREATE INDEX ix_approval_requests_created ON approval_requests (organization_id, created_at);
CREATE INDEX ix_approval_requests_run ON approval_requests (run_id);
CREATE INDEX ix_approval_participants_participant ON approval_participants (organization_id, participant, is_pending);
COMMIT;
