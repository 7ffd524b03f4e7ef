BEGIN TRANSACTION;
CREATE TABLE alerts (
	cursor INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	incident_id VARCHAR NOT NULL,
	sequence INTEGER NOT NULL,
	kitchen VARCHAR NOT NULL,
	cleared BOOLEAN NOT NULL,
	message BLOB NOT NULL,
	CONSTRAINT alerts_transition UNIQUE (incident_id, sequence)
);
INSERT INTO "alerts" VALUES(1,'a',1,'home',0,X'0A016110011A04686F6D652205736D6F6B653001380252060880A4A7DA06');
CREATE TABLE audit (
	cursor INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	"key" VARCHAR NOT NULL,
	time DOUBLE NOT NULL,
	actor VARCHAR NOT NULL,
	action VARCHAR NOT NULL,
	kitchen VARCHAR NOT NULL,
	subject VARCHAR NOT NULL,
	changes JSON NOT NULL,
	applied BOOLEAN NOT NULL
);
INSERT INTO "audit" VALUES(1,'654289a0-f296-4b3d-a896-55d204f6e61a',1800000000.0,'Ann','false-alarm','home','a','[]',1);
CREATE TABLE explanations (
	cursor INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	incident_id VARCHAR NOT NULL,
	sequence INTEGER NOT NULL,
	kitchen VARCHAR NOT NULL,
	create_time DOUBLE NOT NULL,
	message BLOB NOT NULL,
	CONSTRAINT explanations_transition UNIQUE (incident_id, sequence)
);
INSERT INTO "explanations" VALUES(1,'a',1,'home',1800000000.0,X'0A04686F6D65120161180122060880A4A7DA062A105468652070616E2077617320686F742E');
CREATE TABLE false_alarms (
	cursor INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	incident_id VARCHAR NOT NULL,
	sequence INTEGER NOT NULL,
	kitchen VARCHAR NOT NULL,
	message BLOB NOT NULL,
	CONSTRAINT false_alarms_transition UNIQUE (incident_id, sequence)
);
INSERT INTO "false_alarms" VALUES(1,'a',1,'home',X'0A1E0A016110011A04686F6D652205736D6F6B653001380252060880A4A7DA061203416E6E1A060880A4A7DA06');
CREATE TABLE gateway_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT gateway_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "gateway_version" VALUES('0003');
CREATE TABLE incidents (
	id VARCHAR NOT NULL,
	kitchen VARCHAR NOT NULL,
	sequence INTEGER NOT NULL,
	cursor BIGINT NOT NULL,
	clear_time DOUBLE,
	inherited BOOLEAN NOT NULL,
	PRIMARY KEY (id)
);
INSERT INTO "incidents" VALUES('a','home',1,1,NULL,0);
CREATE INDEX alerts_by_kitchen ON alerts (kitchen, cursor);
CREATE INDEX incidents_by_clear_time ON incidents (clear_time, cursor);
CREATE INDEX false_alarms_by_kitchen ON false_alarms (kitchen, cursor);
CREATE INDEX audit_by_kitchen ON audit (kitchen, cursor);
CREATE INDEX audit_by_key ON audit ("key");
CREATE INDEX audit_by_time ON audit (time);
CREATE INDEX explanations_by_kitchen ON explanations (kitchen, cursor);
CREATE INDEX explanations_by_time ON explanations (create_time, incident_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('alerts',1);
INSERT INTO "sqlite_sequence" VALUES('false_alarms',1);
INSERT INTO "sqlite_sequence" VALUES('audit',1);
INSERT INTO "sqlite_sequence" VALUES('explanations',1);
COMMIT;
