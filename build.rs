//! Tells `datasets!()` where the definitions are, and has Cargo rebuild when they change.

use std::env;

fn main() {
    let folder = env::var("NITROX_DATASETS").unwrap_or_else(|_| "datasets".to_owned());
    println!("cargo::rerun-if-env-changed=NITROX_DATASETS");
    // Cargo looks at every file under a folder, so one that is added or removed counts too.
    println!("cargo::rerun-if-changed={folder}");
    println!("cargo::rustc-env=NITROX_DATASETS_FOLDER={folder}");
}
