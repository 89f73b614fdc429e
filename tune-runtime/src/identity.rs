//! What makes two devices the same one. It is stored in caches, so a change to these rules needs a migration.

/// Words that drivers add to a name or leave out as they please.
const NOISE: [&str; 7] = ["nvidia", "amd", "intel", "r", "tm", "corporation", "processor"];

/// A device, apart from its driver's version and its place in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity<'a> {
    /// Such as `nvidia`.
    pub vendor: &'a str,
    /// Such as `sm_90`, `gfx1030` or `haswell`; empty if the driver does not say.
    pub architecture: &'a str,
    /// Cores or multiprocessors.
    pub compute_units: u32,
    /// From [`normal_name`].
    pub name: &'a str,
}

/// A device's name in the one spelling that caches use: `geforce-rtx-2070-super`.
pub fn normal_name(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    // A clock rate, the PCI id that some of Intel's drivers add, and Mesa's list of versions in parentheses.
    let versions = ["llvm ", "drm "].iter().filter_map(|mark| name[..name.find(mark)?].rfind('('));
    let end = ["@", "[0x"].iter().filter_map(|mark| name.find(mark)).chain(versions).min();
    let name = &name[..end.unwrap_or(name.len())];
    let mut words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && !NOISE.contains(word))
        .collect();
    // PoCL renamed its two CPU drivers in version 4.
    match words.first_mut() {
        Some(first @ &mut "pthread") => *first = "cpu",
        Some(first @ &mut "basic") => *first = "cpu-minimal",
        None => words.push("device"),
        _ => {}
    }
    words.join("-")
}

pub(crate) fn normal_vendor(vendor: &str) -> String {
    let lower = vendor.to_ascii_lowercase();
    let known = [("nvidia", "nvidia"), ("amd", "amd"), ("advanced micro", "amd"), ("intel", "intel")];
    known.iter().find(|(mark, _)| lower.contains(mark)).map_or_else(|| normal_name(vendor), |(_, name)| (*name).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_device_agree() {
        for (written, normal) in [
            ("NVIDIA GeForce RTX 2070 SUPER", "geforce-rtx-2070-super"),
            ("GeForce RTX 2070 Super", "geforce-rtx-2070-super"),
            ("Intel(R) Core(TM) i7-8700 CPU @ 3.20GHz", "core-i7-8700-cpu"),
            ("pthread-haswell-AMD EPYC", "cpu-haswell-epyc"),
            ("cpu-haswell-AMD EPYC", "cpu-haswell-epyc"),
            ("basic-haswell-AMD EPYC", "cpu-minimal-haswell-epyc"),
            ("AMD Radeon RX 6800 (radeonsi, navi21, LLVM 15.0.7, DRM 3.49, 6.1.0)", "radeon-rx-6800"),
            ("AMD Radeon RX 6800 (navi21, LLVM 14.0.6, DRM 3.47, 5.19.0)", "radeon-rx-6800"),
            ("Radeon RX 580 Series (POLARIS10, DRM 3.35.0, 5.4.0, LLVM 9.0.1)", "radeon-rx-580-series"),
            ("llvmpipe (LLVM 15.0.7, 256 bits)", "llvmpipe"),
            ("Intel(R) UHD Graphics 630 [0x3e92]", "uhd-graphics-630"),
            ("../..", "device"),
        ] {
            assert_eq!(normal_name(written), normal);
        }
        assert_eq!(["Advanced Micro Devices, Inc.", "AuthenticAMD", "ARM"].map(normal_vendor), ["amd", "amd", "arm"]);
    }
}
