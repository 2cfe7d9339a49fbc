//! The embedded server's configuration.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use crate::clickhouse::Login;

/// The server writes its port here once it listens.
pub(super) const PORT_FILE: &str = "port";

pub(super) fn check_login(login @ Login { user, password }: &Login) -> Result<()> {
    ensure!(
        user != "default" && !password.is_empty(),
        "the embedded ClickHouse needs a login: set CLICKHOUSE_PASSWORD, and CLICKHOUSE_USER to a name other than `default`"
    );
    // The name becomes an element of the configuration.
    ensure!(
        user.starts_with(|c: char| c.is_ascii_alphabetic())
            && user.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
        "the embedded ClickHouse takes a user name of letters, digits, `_` and `-`, starting with a letter"
    );
    ensure!(
        login.is_plain(),
        "the embedded ClickHouse takes a password of printable ASCII, with no space at either end"
    );
    Ok(())
}

/// Writes the files that the server reads into `folder`, and returns its arguments.
///
/// The library itself logs in as `default`, which therefore cannot have a password. What locks the
/// server is that `default` has no rights, and that only requests naming our user have a handler.
pub(super) fn write(folder: &Path, port: u16, Login { user, password }: &Login) -> Result<Vec<String>> {
    let hash = hex::encode(Sha256::digest(password));
    let config = format!(
        "<clickhouse>
  <users_config>config.xml</users_config>
  <profiles><default><allow_introspection_functions>0</allow_introspection_functions></default></profiles>
  <users>
    <default><no_password/><grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants></default>
    <{user}>
      <password_sha256_hex>{hash}</password_sha256_hex>
      <grants><query>GRANT ALL ON *.*</query><query>REVOKE SOURCES ON *.*</query></grants>
    </{user}>
  </users>
  <http_handlers><rule>
    <headers><X-ClickHouse-User>{user}</X-ClickHouse-User></headers>
    <handler><type>dynamic_query_handler</type></handler>
  </rule></http_handlers>
  <!-- An idle connection that stays open longer turns a shutdown into a kill. -->
  <keep_alive_timeout>3</keep_alive_timeout>
  <background_pool_size>16</background_pool_size>
  <!-- There is no replica to recover from, so an insert is on disk before it is acknowledged. -->
  <merge_tree>
    <fsync_after_insert>1</fsync_after_insert>
    <fsync_part_directory>1</fsync_part_directory>
    <min_rows_to_fsync_after_merge>1</min_rows_to_fsync_after_merge>
    <old_parts_lifetime>480</old_parts_lifetime>
  </merge_tree>
</clickhouse>
"
    );
    fs::write(folder.join("config.xml"), config)?;
    let start = format!(
        "SYSTEM START LISTEN HTTP;\nSELECT getServerPort('http_port') INTO OUTFILE '{PORT_FILE}' APPEND FORMAT TSV;\n"
    );
    fs::write(folder.join("start.sql"), start)?;
    // ClickHouse resolves a relative path twice when it syncs a folder.
    let (path, port) = (format!("--path={}", folder.join("clickhouse").display()), format!("--http_port={port}"));
    let arguments = [&path, "--config-file=config.xml", "--listen_host=127.0.0.1", &port];
    Ok(arguments.into_iter().chain(["--queries-file", "start.sql", "/dev/stdin"]).map(str::to_owned).collect())
}
