//! The `qsg` command. Its code is a library, which Cargo compiles beside the other crates instead of after them.

fn main() -> std::process::ExitCode {
    qsg::main()
}
