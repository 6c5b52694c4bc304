//! Which platforms a program sees, under each loader and each way of configuring farcl.

use std::fs;

use farcl_tests::{Driver, Loader, Run, Server, Transport, Vendors, farcl_library};
use tempfile::TempDir;

use crate::role::{Role, USE_EVERY_PLATFORM, remote_and_local};

#[test]
fn both_loaders_find_the_same_platforms_from_an_icd_file() {
    let server = Server::builder().driver(Driver::Pocl).driver(Driver::Intel).start();
    let vendors = Vendors::new([farcl_library()]);
    let [ocl_icd, khronos] = Loader::ALL.map(|loader| {
        let mut command = USE_EVERY_PLATFORM.with(|program| vendors.command(program));
        let outcome = command.envs(loader.env()).env("FARCL_SERVERS", server.url()).run();
        assert_eq!(remote_and_local(&outcome), (2, 0), "{outcome}");
        let mut platforms: Vec<String> = outcome.stdout.lines().map(str::to_owned).collect();
        platforms.sort();
        platforms
    });
    assert_eq!(ocl_icd, khronos);
}

#[test]
fn run_hides_local_drivers_under_both_loaders() {
    let server = Server::start(Driver::Pocl);
    for loader in Loader::ALL {
        let mut command = USE_EVERY_PLATFORM.through(&server);
        command.envs(loader.env()).envs(Driver::Pocl.env()).env("OCL_ICD_FILENAMES", Driver::Pocl.library());
        assert_eq!(remote_and_local(&command.run()), (1, 0), "{loader:?}");
    }
}

#[test]
fn an_icd_file_adds_remote_platforms_beside_local_ones() {
    let server = Server::start(Driver::Pocl);
    let vendors = Vendors::new([farcl_library(), Driver::Pocl.library()]);
    for loader in Loader::ALL {
        let mut command = USE_EVERY_PLATFORM.with(|program| vendors.command(program));
        let outcome = command.envs(loader.env()).env("FARCL_SERVERS", server.url()).run();
        assert_eq!(remote_and_local(&outcome), (1, 1), "{outcome}");
    }
}

#[test]
fn an_unconfigured_icd_offers_no_platform_starts_no_thread_and_says_nothing() {
    let vendors = Vendors::new([farcl_library()]);
    for loader in Loader::ALL {
        let role = Role("platforms", "find_no_platform_and_no_thread");
        let outcome = role.with(|program| vendors.command(program)).envs(loader.env()).run();
        assert_eq!(outcome.success() + &outcome.stderr, "");
    }
}

#[test]
fn several_servers_give_several_sets_of_platforms() {
    let pocl = Server::start(Driver::Pocl);
    let intel = Server::builder().driver(Driver::Intel).transport(Transport::Unix).start();
    let urls = [pocl.url(), intel.url()];

    let outcome = USE_EVERY_PLATFORM.at(&urls).run();
    assert_eq!(remote_and_local(&outcome), (2, 0), "{outcome}");
    assert!(outcome.stdout.contains("Portable") && outcome.stdout.contains("Intel"), "{outcome}");
    Role("platforms", "mix_objects_of_two_platforms").at(&urls).run().success();
}

#[test]
fn the_config_file_names_servers_and_the_environment_overrides_it() {
    let server = Server::start(Driver::Pocl);
    let home = TempDir::new().unwrap();
    let config = home.path().join("farcl/client.toml");
    fs::create_dir(config.parent().unwrap()).unwrap();
    fs::write(&config, format!("servers = [{:?}]\n", server.url())).unwrap();
    let vendors = Vendors::new([farcl_library()]);
    let command = || USE_EVERY_PLATFORM.with(|program| vendors.command(program));

    assert_eq!(remote_and_local(&command().env("FARCL_CONFIG", &config).run()), (1, 0));
    let by_default = command().env_remove("FARCL_CONFIG").env("XDG_CONFIG_HOME", home.path()).run();
    assert_eq!(remote_and_local(&by_default), (1, 0));

    let others = [(); 2].map(|()| Server::start(Driver::Pocl));
    let urls = format!("{},{}", others[0].url(), others[1].url());
    assert_eq!(
        remote_and_local(&command().env("FARCL_CONFIG", &config).env("FARCL_SERVERS", urls).run()),
        (2, 0)
    );
}

#[test]
fn a_server_does_not_serve_farcls_own_icd() {
    let upstream = Server::start(Driver::Pocl);
    let server = Server::builder()
        .driver(Driver::Pocl)
        .library(farcl_library())
        .env("FARCL_SERVERS", upstream.url())
        .start();
    assert_eq!(remote_and_local(&USE_EVERY_PLATFORM.through(&server).run()), (1, 0));
}
