-- As much of Keycloak's tables as a restore reads, for PostgreSQL and MariaDB.
create table DATABASECHANGELOG (ID varchar(255) not null, DESCRIPTION varchar(255));
create table MIGRATION_MODEL (ID varchar(36) primary key, VERSION varchar(36), UPDATE_TIME bigint default 0 not null);
create table REALM (ID varchar(36) primary key, NAME varchar(255), NOT_BEFORE integer default 0, constraint UK_REALM unique (NAME));
create table CLIENT (
  ID varchar(36) primary key, REALM_ID varchar(36), CLIENT_ID varchar(255), SECRET varchar(255), REGISTRATION_TOKEN varchar(255),
  NOT_BEFORE integer default 0, ENABLED boolean default true, PUBLIC_CLIENT boolean default false, BEARER_ONLY boolean default false);
create table CLIENT_ATTRIBUTES (
  CLIENT_ID varchar(36), NAME varchar(255), VALUE text, primary key (CLIENT_ID, NAME),
  constraint FK_CLIENT foreign key (CLIENT_ID) references CLIENT (ID));
create table USER_ENTITY (
  ID varchar(36) primary key, REALM_ID varchar(255), USERNAME varchar(255), ENABLED boolean default true,
  SERVICE_ACCOUNT_CLIENT_LINK varchar(255), NOT_BEFORE integer default 0, constraint UK_USERNAME unique (REALM_ID, USERNAME));
create table CREDENTIAL (
  ID varchar(36) primary key, USER_ID varchar(36), TYPE varchar(255) default 'password', SECRET_DATA text, SALT text,
  CREATED_DATE bigint, USER_LABEL varchar(255), CREDENTIAL_DATA text, PRIORITY integer,
  constraint FK_USER foreign key (USER_ID) references USER_ENTITY (ID));
create index IDX_USER_CREDENTIAL on CREDENTIAL (USER_ID);
create table COMPONENT (ID varchar(36) primary key, REALM_ID varchar(36), NAME varchar(255), PROVIDER_TYPE varchar(255));
create table COMPONENT_CONFIG (ID varchar(36) primary key, COMPONENT_ID varchar(36), NAME varchar(255), VALUE text);
create table OFFLINE_USER_SESSION (USER_SESSION_ID varchar(36), OFFLINE_FLAG varchar(4), primary key (USER_SESSION_ID, OFFLINE_FLAG));
create table OFFLINE_CLIENT_SESSION (
  USER_SESSION_ID varchar(36), OFFLINE_FLAG varchar(4), CLIENT_ID varchar(36), primary key (USER_SESSION_ID, OFFLINE_FLAG, CLIENT_ID));
create table USER_ROLE_MAPPING (USER_ID varchar(36), ROLE_ID varchar(36), primary key (USER_ID, ROLE_ID));
create table REVOKED_TOKEN (ID varchar(255) primary key, EXPIRE bigint);
create table EVENT_ENTITY (ID varchar(36) primary key, DETAILS_JSON text);

insert into DATABASECHANGELOG values ('1', 'createTable tableName=REALM; createTable tableName=CREDENTIAL');
insert into MIGRATION_MODEL values ('FIRST_MIGRATION', '26.6.4', 1);
insert into REALM (ID, NAME) values ('m', 'master'), ('s', 'shop');
insert into CLIENT (ID, REALM_ID, CLIENT_ID, SECRET) values ('1', 's', 'web', 'leaked'), ('2', 's', 'retired', 'old');
insert into CLIENT_ATTRIBUTES values ('1', 'client.secret.rotated', 'leaked too'), ('1', 'pkce', 'S256');
insert into USER_ENTITY (ID, REALM_ID, USERNAME) values
  ('a', 'm', 'admin'), ('b', 'm', 'former-admin'), ('1', 's', 'ann'), ('2', 's', 'bob'), ('3', 's', 'zoë ''z'';
\.');
insert into CREDENTIAL (ID, USER_ID, SECRET_DATA) values ('a', 'a', 'old password'), ('1', '1', 'first');
insert into CREDENTIAL (ID, USER_ID, TYPE, SECRET_DATA) values ('o', 'a', 'otp', 'lost phone');
insert into COMPONENT values ('k', 's', 'rsa', 'org.keycloak.keys.KeyProvider');
insert into OFFLINE_USER_SESSION values ('lasting', '1'), ('ended', '1');
insert into OFFLINE_CLIENT_SESSION values ('lasting', '1', '1'), ('lasting', '1', '2'), ('ended', '1', '1');
insert into USER_ROLE_MAPPING values ('a', 'admin');
