//! Links ICU, whose functions have its major version in their names.

fn main() {
    #[cfg(feature = "icu")]
    match pkg_config::probe_library("icu-uc") {
        Ok(icu) => println!("cargo::rustc-env=ICU_MAJOR={}", icu.version.split('.').next().unwrap_or_default()),
        Err(error) => {
            eprintln!("{error}");
            println!("cargo::error=install pkg-config and ICU's development files (libicu-dev or libicu-devel)");
        }
    }
}
