# shellcheck shell=sh
sql() { su postgres -c "cd /; psql -qAt"; }

prepare() {
    install_packages python3-pymysql python3-psycopg2 mariadb-server postgresql
    mariadb -e "CREATE USER ''@localhost, gone@a, gone@b, trimmed@localhost; CREATE DATABASE old CHARACTER SET latin1; CREATE DATABASE test;
        GRANT PROCESS ON *.* TO trimmed@localhost; GRANT ALL ON old.* TO trimmed@localhost"
    echo 'CREATE TABLE t (a int);' | gzip >/srv/in.sql.gz
    echo 'CREATE ROLE gone; CREATE ROLE kept CREATEDB; CREATE TABLE t (a int); CREATE SEQUENCE s' | sql
}

state() {
    mariadb -Ne "SELECT CONCAT('SHOW GRANTS FOR ', QUOTE(User), '@', QUOTE(Host), ';') FROM mysql.user" | mariadb -N
    mariadb -Ne 'SELECT * FROM information_schema.SCHEMATA; SHOW TABLES IN my_app'
    sql <<'END'
SELECT rolname, rolsuper, rolcreatedb, rolcreaterole, rolcanlogin, rolconnlimit, rolvaliduntil, left(rolpassword, 13) FROM pg_authid;
\l
\dn+
\dp
\ddp
END
    PGPASSWORD='p w' psql -h 127.0.0.1 -U app app -Atc 'SELECT 42'
}
