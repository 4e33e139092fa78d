//! NFS mount options under which a fence does not stop a log's owner (storage rule 7).

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::sys::stat::{major, minor};

/// With `nocto`, an open may show stale cached data. With the others, a write that has timed out can still arrive
/// later.
const UNSAFE_OPTIONS: [&str; 3] = ["nocto", "soft", "softerr"];

/// The option that makes a directory's mount unsafe to share, if it has one.
pub fn unsafe_mount_option(directory: &Path) -> io::Result<Option<&'static str>> {
    let device = fs::metadata(directory)?.dev();
    let mounts = crate::or_absent(fs::read("/proc/self/mountinfo"))?;
    Ok(find(&String::from_utf8_lossy(&mounts), &format!("{}:{}", major(device), minor(device))))
}

/// Each line has the device as its third field, and ends with ` - `, the type, the source and the options.
fn find(mounts: &str, device: &str) -> Option<&'static str> {
    let of_device = mounts.lines().filter(|line| line.split(' ').nth(2) == Some(device));
    let mut nfs = of_device.filter_map(|line| line.split_once(" - nfs")?.1.rsplit(' ').next());
    nfs.find_map(|options| UNSAFE_OPTIONS.into_iter().find(|bad| options.split(',').any(|option| option == *bad)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOUNTS: &str = "\
22 1 254:0 / / rw,relatime shared:1 - ext4 /dev/vda rw,soft
40 22 0:50 / /srv/hard rw,relatime shared:2 - nfs4 filer:/soft rw,vers=4.2,hard,softreval,proto=tcp
41 22 0:51 / /srv/my\\040soft rw,relatime - nfs4 filer:/qsg rw,vers=4.2,soft,proto=tcp
42 22 0:52 / /srv/cached rw,relatime - nfs filer:/qsg rw,vers=3,hard,nocto
43 22 0:53 / /srv/timed rw,relatime - nfs4 filer:/qsg rw,softerr,vers=4.1
";

    #[test]
    fn only_the_directorys_own_nfs_options_count() {
        let found = ["254:0", "0:50", "0:51", "0:52", "0:53", "0:5"].map(|device| find(MOUNTS, device));
        assert_eq!(found, [None, None, Some("soft"), Some("nocto"), Some("softerr"), None]);
    }
}
