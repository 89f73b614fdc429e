//! Problems whose one call is given: an `Experiment` and a T1 file.

use serde_json::json;
use tune_engine::{Device, Experiment, Kernel, WorkerCommand};
use tune_tests::{Project, Run, samples::WAIT};

/// Each `FORM` but the default has a mistake that the given call does not show. The last is right, and the slowest of them.
const KERNEL: &str = "
__kernel void k(float gain, int relu, int step, __global const float *x, __global float *y) {
    int i = FORM == 4 ? 63 - get_global_id(0) : get_global_id(0);
    WAIT(FORM == 0 ? 4 : FORM == 4)
    float top = FORM == 1 ? 0 : fmax(x[i], 0), value = (FORM == 2 ? 2 : gain) * (top + log(exp(x[i] - top) + exp(-top)));
    y[i * step] = relu && FORM != 3 ? -value : value;
}";

#[test]
fn an_experiment_varies_its_floats_its_flags_and_its_data() {
    let worker = WorkerCommand::this_program().unwrap().arg("--ignored").arg("--exact").arg("library::worker");
    let experiment = Experiment::new(&Device::find("opencl").unwrap())
        .worker(worker)
        .scalar("gain", 2.0f32)
        .scalar("relu", 0)
        .scalar("step", 1)
        .input("x", &Vec::from_iter((0..64).map(|at| at as f32 / 63.0)))
        .output::<f32>("y", 64);
    let kernel = Kernel::new("k")
        .source(&[WAIT, KERNEL].concat())
        .param("FORM", 0..5)
        .default_value("FORM", 0)
        .global([], |[]| [64])
        .local([], |[]| [16]);
    let results = experiment.tune(&kernel).unwrap();
    let said = String::from_iter(results.all().iter().filter_map(|one| one.rejection()));
    assert_eq!(results.best().param("FORM"), Some(4), "{said}");
    for place in ["on data 100 times larger, `y[", "with gain = 0.37", "with relu = 1, `y[0]`"] {
        assert!(said.contains(place), "no `{place}` in {said}");
    }
    let results = experiment.only_given_call().tune(&kernel).unwrap();
    assert!(matches!(results.best().param("FORM"), Some(1..=3)));
}

#[test]
fn a_t1_problem_does_so_too() {
    let scalar = |name, ty, value| json!({"Name": name, "Type": ty, "FillValue": value, "MemoryType": "Scalar"});
    let problem = json!({
        "ConfigurationSpace": {"TuningParameters": [{"Name": "FORM", "Type": "int", "Values": "[0, 1, 2, 3, 4]", "Default": 0}]},
        "KernelSpecification": {
            "Language": "OpenCL", "KernelName": "k", "KernelFile": "k.cl", "GlobalSize": {"X": "64"}, "LocalSize": {"X": "16"},
            "GlobalSizeType": "OpenCL",
            "Arguments": [
                scalar("gain", "float", 2), scalar("relu", "int32", 0), scalar("step", "int32", 1),
                {"Type": "float", "Size": 64, "FillType": "Generator", "DataSource": "i / 63", "AccessType": "ReadOnly", "MemoryType": "Vector"},
                {"Name": "y", "Type": "float", "Size": 64, "FillType": "Constant", "FillValue": 0, "MemoryType": "Vector"},
            ],
        },
    });
    let project = Project::new("drawn-t1");
    project.write("k.cl", [WAIT, KERNEL].concat()).write("problem.json", problem.to_string());
    project.tune("t1 -v problem.json").ok().says("{\"FORM\":4}").says("FORM=3 gave wrong output: with relu = 1,");
    project.tune("t1 -v --only-given-call problem.json").ok().lacks("Rejected").lacks("{\"FORM\":4}");
}
