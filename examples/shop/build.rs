//! Tells `datasets!()` where the definitions are, and has Cargo rebuild when they change.

fn main() {
    println!("cargo::rerun-if-changed=datasets");
    println!("cargo::rustc-env=NITROX_DATASETS_FOLDER=datasets");
}
