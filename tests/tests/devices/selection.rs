//! The chain by which a launch chooses its row, on devices that really differ.

use super::{double, with_oclgrind};
use tune_tests::Run;

/// A cache file with times that fall in proportion to `GROUP`, in place of those that were measured.
fn with_exact_times(cache: &str) -> String {
    let exact = |line: &str| {
        let (key, _) = line.split_once(" = ")?;
        let group: u32 = key.trim_matches('"').replace("time_ns", "GROUP=512").strip_prefix("GROUP=")?.parse().ok()?;
        Some(format!("{key} = {}", 512_000 / group))
    };
    cache.lines().map(|line| exact(line).unwrap_or(line.into()) + "\n").collect()
}

#[test]
fn a_launch_takes_the_first_row_that_suits_its_device_and_arguments() {
    let project = double("selection");
    project.tune("").ok();
    let file = &project.cache_files("double")[0];
    project.write(file, with_exact_times(&project.read(file))).cargo("build").ok();
    let on = |variables: &[(&str, &str)], sizes: &str| {
        let mut program = project.command(project.program());
        program.envs(variables.iter().copied()).args(sizes.split(' '));
        program
    };

    // The nearest workload is by logarithm: 1600 is nearer 512 than 4096 only by difference.
    let own = on(&[], "1300 1600 77").ok();
    own.says("1300: Device 512 workload(n = 512)").says("1600: Device 512 workload(n = 4096)");
    own.says("77: Device 32").says("passed over: `require(n != 77 || GROUP < 100)` is not met");
    assert_eq!(own.stderr, "");
    on(&[], "13").fails().says("`double` cannot run with these arguments").says("`require(n != 13)` is not met");

    let logged = on(&[("TUNE_LOG", "1")], "600 500 5000 77 600").ok().stderr;
    let choices: Vec<&str> = logged.lines().filter(|line| line.starts_with("tune: double on opencl:")).collect();
    assert_eq!(choices.len(), 3, "{logged}");
    assert!(choices[0].ends_with("GROUP = 512") && choices[2].ends_with("GROUP = 32"), "{logged}");

    on(&[("POCL_DEVICES", "basic")], "600").ok().says("600: Architecture 512").says("not tuned on this device");
    let broken = on(&[("POCL_EXTRA_BUILD_FLAGS", "-DBROKEN=512")], "600").ok();
    broken.says("600: Device 128").says("this compiler cannot do it");
    let small = |most| on(&[("POCL_MAX_WORK_GROUP_SIZE", most)], "600");
    small("64").ok().says("600: Device 32").says("it asks for 512 work-items in a group, and the limit is 64");
    small("4").ok().says("600: LastResort 2 -");
    small("1").fails().says("work-items in a group, and the limit is 1");

    // A simulator is no CPU, so it borrows nothing from one.
    let vendors = with_oclgrind(&project, false);
    let simulated = on(&[("OCL_ICD_VENDORS", vendors.to_str().unwrap())], "33").ok();
    simulated.says("33: Default 128 -").says("Oclgrind");
    assert_eq!(simulated.stderr, "", "no bad access");

    // What follows is the same cache, as another driver and then as another machine would have written it.
    project.edit(file, "driver = \"", "driver = \"0.").edit(file, "label = \"", "label = \"An old spelling of ");
    project.cargo("build").ok();
    on(&[], "600").ok().says("600: Device 512");
    project.edit(file, "architecture = \"", "architecture = \"other").cargo("build").ok();
    on(&[], "600").ok().says("600: Portable 512").says("least bad across tuned cpus (An old spelling of");

    // On a second device the best and the third best change places, so the second is least bad, until it crashes there.
    let swapped =
        project.read(file).replace("GROUP=512", "?").replace("GROUP=32", "GROUP=512").replace('?', "GROUP=32");
    let (second, other) =
        (swapped.replace("\nname = \"", "\nname = \"second-"), file.with_file_name("opencl-second.toml"));
    project.write(&other, &second).cargo("build").ok();
    on(&[], "600").ok().says("600: Portable 128");
    project.write(&other, second + "\n[entry.rejected]\n\"GROUP=128\" = \"crash\"\n").cargo("build").ok();
    on(&[], "600").ok().says("600: Portable").lacks("Portable 128");
    on(&[("POCL_MAX_WORK_GROUP_SIZE", "4")], "600").ok().says("600: LastResort 2").says("failed verification");

    std::fs::remove_file(other).unwrap();
    project.edit(file, "kind = \"cpu\"", "kind = \"gpu\"").cargo("build").ok();
    on(&[], "600").ok().says("600: Default 128");
}
