//! The two directions agree with each other, and an earlier format is migrated.

use super::{decode, encode};
use crate::cache::faults::Culprit;

const EVERY_KEY: &str = r#"# Written by `cargo tune`. Commit this file, and do not edit it.
format = 3
function = "gemm"
unsupported = ["03ff"]

[device]
backend = "cuda"
kind = "gpu"
vendor = "nvidia"
architecture = ""
compute_units = 40
name = "t4"
label = "Tesla T4 é"
driver = "12.4"

[[entry]]
type = "f32"
workload = 'n=4 x="x.npy"'
fingerprint = "00ff"
params = "T=8"
time_ns = 3619
spread_ns = 0
samples = 31
default_ns = 7824
driver = "12.2"
timer = "scaled-events"
tried = 23
search = "ab12"
compared_with = "cd34"
revision = 2
checks = 2
verified_up_to = ["m=65537 n=4", "m=4 n=65537"]
last_resorts = ["T=3"]
output = "0a1b; -1 15 -2"
output_at = "n=4"

[entry.runners_up]
"T=1" = 3938
"T=2" = 3940

[entry.verified_only_up_to]
"T=2" = ["m=9 n=9"]

[entry.timed]
'T=4 V="float4"' = 999999999999999999

[entry.rejected]
"T=10" = "compile"
"T=11" = "limit"

[[entry]]
workload = "m=1..=9 n=2..=4096"
fingerprint = "02ff"
tried = 23
search = "unfinished"
sizes = ["m=1 n=2", "m=9 n=4096"]

[[entry.region]]
sizes = "m=1..=9 n=2..=90"
params = ["T=1"]

[[entry.region]]
sizes = "m=1..=9 n=91..=4096"
params = ["T=8", "T=1"]

[entry.curves]
"T=1" = [5, 900]
"T=8" = [0, 500]

[[entry]]
workload = ""
fingerprint = "01ff"
params = ""
time_ns = 1
spread_ns = 1
samples = 1
tried = 1

[[faults]]
type = "f32"
kernel = "aa"
criteria = "bb"
driver = "12.4"
checks = 2
seen = [
    { params = "T=12", fault = "wrong", call = "m=1 a=2.0" },
    { params = "T=13", fault = "out-of-bounds", revision = 2 },
    { params = "T=14", fault = "changed-input", cleared = "by-driver" },
    { params = 'T=16 V="float4"', fault = "timeout" },
    { from = "m=65537 a=2.0", fault = "crash" },
    { unlisted_among = 2000, fault = "wrong" },
]
"#;

#[test]
fn a_file_is_written_back_byte_for_byte_however_it_was_saved() {
    let reordered = EVERY_KEY.replace("\"T=1\" = 3938\n\"T=2\" = 3940", "'T=2' = 3_940 # Close.\n'T=1' = 0xf62");
    for saved in [EVERY_KEY.to_owned(), format!("\u{feff}{}", EVERY_KEY.replace('\n', "\r\n")), reordered] {
        assert_eq!(encode(&decode(&saved).unwrap()), EVERY_KEY);
    }
}

#[test]
fn a_mismatch_is_shown_in_its_place() {
    let message = |old, new| decode(&EVERY_KEY.replacen(old, new, 1)).unwrap_err().to_string();
    assert_eq!(
        message("samples = 31", "samples = -31"),
        "TOML parse error at line 23, column 11\n   |\n23 | samples = -31\n   |           ^^^\n\
         invalid value: integer `-31`, expected u32"
    );
    for (old, new, expected) in [
        ("tried = 23\n", "", "missing field `tried`"),
        ("revision", "revised", "unknown field `revised`, expected one of `type`, `workload`"),
        ("[device]", "[device]\ncolour = 1", "unknown field `colour`"),
        ("\"cuda\"", "\"metal\"", "unknown variant `metal`"),
        ("\"crash\"", "\"fine\"", "unknown variant `fine`"),
        ("= 40", "= 4294967296", "expected u32"),
        ("= 3938", "= 3938.5", "invalid type: float, expected u64"),
        ("\"T=8\"", "8", "invalid type: integer, expected a string"),
        ("\"by-driver\"", "\"by-luck\"", "unknown variant `by-luck`"),
        ("format = 3", "format = 4\nnovel = true", "it has format 4"),
        ("format = 3", "format = 0", "expected 1 or more"),
        ("{ from", "{ params = '', from", "one of `params`, `from`"),
        ("fault = \"wrong\"", "fault = \"limit\"", "unknown variant `limit`"),
    ] {
        let message = message(old, new);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn format_1_may_have_left_out_faults_once_it_names_24() {
    let migrated = |format: &str, harmful: usize| {
        let faults: String = (0..harmful).map(|value| format!("\"T={value}\" = \"wrong\"\n")).collect();
        let entries = EVERY_KEY.split("[[faults]]").next().unwrap().replace("format = 3", format);
        let text = entries + "[entry.rejected]\n\"T=99\" = \"limit\"\n" + &faults;
        let results = decode(&encode(&decode(&text).unwrap())).unwrap();
        let unlisted = results.faults.0.keys().filter(|seen| seen.culprit == Culprit::Unlisted { tried: 1 }).count();
        (
            results.entries[2].origin.checks,
            results.entries[2].refused.len(),
            results.faults.0.len() - unlisted,
            unlisted,
        )
    };
    assert_eq!(migrated("format = 1", 23), (1, 1, 23, 0));
    assert_eq!(migrated("format = 1", 24), (1, 1, 24, 1));
    assert_eq!(migrated("format = 2", 24), (1, 1, 24, 0));
}

#[test]
fn of_two_states_of_a_sighting_the_later_counts_wherever_it_stands() {
    let earlier = "{ params = 'T=13', fault = 'out-of-bounds', cleared = 'afresh' },";
    for place in ["    { params = \"T=13", "    { from"] {
        assert_eq!(encode(&decode(&EVERY_KEY.replace(place, &format!("{earlier}\n{place}"))).unwrap()), EVERY_KEY);
    }
}

#[test]
fn a_range_whose_parts_do_not_fit_each_other_is_refused() {
    for (old, new) in [
        ("[0, 500]", "[500]"),
        ("m=9 n=4096\"]", "n=4096\"]"),
        ("n=2..=90", "n=90..=2"),
        ("n=2..=90", "n=90"),
        ("params = [\"T=1\"]", "params = []"),
        ("[\"m=1 n=2\", \"m=9 n=4096\"]", "[]"),
    ] {
        assert!(EVERY_KEY.contains(old));
        assert!(decode(&EVERY_KEY.replace(old, new)).unwrap_err().to_string().contains("invalid value"), "{new}");
    }
}

#[test]
fn a_file_with_millions_of_values_is_refused_before_it_is_parsed() {
    for value in ["1,", "[", "a.", "a=1\n", "{a="] {
        let error = decode(&format!("format = 3\nx = [{}", value.repeat(2_200_000))).unwrap_err().to_string();
        assert_eq!(error, "it passes the limit of 2097152 values");
    }
    let long_line = decode(&EVERY_KEY.replace("tried = 1\n", &format!("tried = [{}]", "1,".repeat(9000))));
    assert!(long_line.unwrap_err().to_string().len() < 1000);
}
