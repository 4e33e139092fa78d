//! Writes each target's samples into `fuzz/corpus/`, for libFuzzer to start from.

fn main() -> std::io::Result<()> {
    for target in qsg_fuzz::TARGETS {
        let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target.name);
        std::fs::create_dir_all(&directory)?;
        for (number, sample) in (target.samples)().into_iter().enumerate() {
            std::fs::write(directory.join(format!("sample-{number}")), sample)?;
        }
    }
    Ok(())
}
