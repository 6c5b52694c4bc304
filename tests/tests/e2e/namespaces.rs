//! Client and server as two machines would be: a network between them, and no files in common.

use farcl_tests::{Driver, Run, compile, farcl_program, repository, require_tool};
use tempfile::TempDir;

use crate::role::Role;

#[test]
fn a_client_with_no_driver_uses_a_server_in_another_network_namespace() {
    let (unshare, ip) = (require_tool("unshare", "util-linux"), require_tool("ip", "iproute2"));
    require_tool("mount", "mount");
    let nbody = compile("examples/nbody.c");
    let native = Driver::Pocl.command(&nbody).run().success();

    let folder = TempDir::new().unwrap();
    let outcome = Driver::Pocl
        .command(unshare)
        .args(["--map-root-user", "--net", "--mount", "sh"])
        .arg(repository().join("tests/programs/two_hosts.sh"))
        .env("IP", ip)
        .env("FARCL", farcl_program())
        .env("NBODY", nbody)
        .env("INCLUDES", Role("includes", "include_by_absolute_path").program())
        .current_dir(&folder)
        .run();
    assert_eq!(outcome.success(), native);
    assert!(
        outcome.stderr.lines().any(|line| line.starts_with("platform:") && line.contains("farcl")),
        "{outcome}"
    );
}
