//! `cargo tune t1`, in both dialects.

use serde_json::{Value, json};
use tune_tests::{Project, Run, schema};

/// Right only if the data, the macros and the launch are those that KTT would give it.
const KTT_KERNEL: &str = "
__kernel void add(__global const float *ramp, __global const int *raw, __global const float4 *noise,
                  __local float *first, __global float *sum, int offset, __local float *room) {
    size_t i = get_global_id(0);
    first[get_local_id(0)] = SHARE;
    room[get_local_id(0)] = ramp[i] * first[get_local_id(0)];
    bool is_sound = get_global_size(0) == 64 && get_local_size(0) == GROUP && noise[i].w >= 0 && noise[i].w < 40;
    sum[i] += is_sound ? room[get_local_id(0)] SIGN raw[i] + offset : -1;
}";

fn ktt() -> Value {
    json!({
        "ConfigurationSpace": {
            "TuningParameters": [
                {"Name": "GROUP", "Type": "uint", "Values": "[16, 32]"},
                {"Name": "SHARE", "Type": "float", "Values": "[0.25, 0.5]"},
                {"Name": "SIGN", "Type": "string", "Values": "['+']"},
            ],
            "Conditions": [{"Parameters": [], "Expression": "GROUP == 16 or SHARE > 0.3"}],
        },
        "KernelSpecification": {
            "Language": "OpenCL", "KernelName": "add", "KernelFile": "add.cl", "CompilerOptions": [""],
            "GlobalSizeType": "CUDA", "GlobalSize": {"X": "64 // GROUP"}, "LocalSize": {"X": "GROUP"},
            "Arguments": [
                {"Type": "float", "Size": 64, "FillType": "Generator", "DataSource": "4 * i", "AccessType": "ReadOnly", "MemoryType": "Vector"},
                {"Type": "int32", "FillType": "BinaryRaw", "DataSource": "raw.bin", "AccessType": "ReadOnly", "MemoryType": "Vector"},
                {"Type": "float4", "Size": 64, "FillType": "Random", "FillValue": 40.0, "AccessType": "ReadOnly", "MemoryType": "Vector"},
                {"Type": "float", "Size": "GROUP", "MemoryType": "Local"},
                {"Name": "sum", "Type": "float", "Size": 64, "FillType": "Constant", "FillValue": 100, "MemoryType": "Vector"},
                {"Type": "int32", "FillValue": 7.0, "MemoryType": "Scalar"},
                {"Type": "float", "Size": "GROUP", "MemoryType": "Local"},
            ],
            "ReferenceArguments": [{
                "Name": "right", "TargetName": "sum", "FillType": "Generator", "DataSource": "107 + 2 * i - i * i",
                "ValidationMethod": "SideBySideComparison", "ValidationThreshold": 0.01,
            }],
        },
    })
}

fn ktt_project(name: &str) -> Project {
    let project = Project::new(name);
    project
        .write("in/add.cl", KTT_KERNEL)
        .write("in/raw.bin", (0..64).flat_map(|i| i32::to_ne_bytes(-i * i)).collect::<Vec<_>>());
    project
}

/// The `invalidity` of each configuration, in the order of their JSON.
fn verdicts(project: &Project) -> Vec<String> {
    let results = schema::t4_results(&project.root().join("out.json"));
    let mut verdicts: Vec<_> =
        results.iter().map(|row| format!("{} {}", row["configuration"], row["invalidity"])).collect();
    verdicts.sort();
    verdicts
}

#[test]
fn a_problem_of_ktt_is_checked_against_its_reference() {
    let project = ktt_project("t1-ktt");
    project.write("in/t1.json", format!("\u{feff}{:#}", ktt()).replace('\n', "\r\n"));
    project.tune("t1 in/t1.json --output out.json").ok().says("tried 3 configurations; 1 gave wrong output");
    assert_eq!(
        verdicts(&project),
        [
            r#"{"GROUP":16,"SHARE":0.25,"SIGN":"+"} "correctness""#,
            r#"{"GROUP":16,"SHARE":0.5,"SIGN":"+"} "correct""#,
            r#"{"GROUP":32,"SHARE":0.5,"SIGN":"+"} "correct""#,
        ]
    );
    project.tune("t1 in/t1.json --tolerance 0,64").ok().says("tried 3 configurations\n");
    project.tune("replay out.json").ok().says("tried 3 of 3 configurations; 1 failed");
}

#[test]
fn a_problem_of_kernel_tuner_takes_its_grid_from_the_problem_size() {
    let kernel = "#include \"size.h\"
        __kernel void copy(__global float *to, __global const float *from) {
        #if !kernel_tuner || block_size_y != 1 || grid_size_y != 3 || grid_size_x != (99 + block_size_x * tile) / (block_size_x * tile)
        #error not as in Kernel Tuner
        #endif
            float sum = 0, squares = 0;
            for (int i = 0; i < 302; i++) sum += from[i], squares += from[i] * from[i];
            bool is_normal = fabs(sum) < 60 && squares > 220 && squares < 380;
            for (int i = get_global_id(0) * tile, end = i + (tile == 3 ? 2 : tile); i < min(end, SIZE); i++)
                if (is_normal && get_num_groups(0) == grid_size_x) to[get_global_id(1) * SIZE + i] = from[i];
        }";
    let mut problem = json!({
        "ConfigurationSpace": {"TuningParameters": [
            {"Name": "block_size_x", "Type": "int", "Values": "[16]", "Default": 64},
            {"Name": "tile", "Type": "int", "Values": "[1, 3, 2]", "Default": [1]},
        ]},
        "Search": {"Name": "brute_force"},
        "KernelSpecification": {
            "Language": "OpenCL", "KernelName": "copy", "KernelFile": "kernels/copy.cl", "CompilerOptions": ["-I headers"],
            "GlobalSizeType": "OpenCL", "GlobalSize": {"X": "262144"}, "LocalSize": {"X": "block_size_x", "Y": "1", "Z": "1"},
            "ProblemSize": [100.0, 3], "GridDivX": ["block_size_x", "tile"], "SharedMemory": 0, "Stream": null,
            "Arguments": [
                {"Name": "to", "Type": "float", "MemoryType": "Vector", "AccessType": "WriteOnly", "FillType": "Constant",
                 "FillValue": 0.0, "Size": "ProblemSize[0]*ProblemSize[1]", "Output": 1},
                {"Name": "from", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "MemType": "Constant",
                 "FillType": "Random", "FillValue": 1.0, "Size": "300+max(tile)-1"},
            ],
        },
    });
    let project = Project::new("t1-kernel-tuner");
    project.write("kernels/copy.cl", kernel).write("headers/size.h", "#define SIZE 100\n");
    project.write("in/t1.json", problem.to_string()).tune("t1 in/t1.json -o out.json").ok();
    let verdict = |tile, verdict| format!(r#"{{"block_size_x":16,"tile":{tile}}} "{verdict}""#);
    assert_eq!(verdicts(&project), [verdict(1, "correct"), verdict(2, "correct"), verdict(3, "correctness")]);

    problem["Budget"] = json!([{"Type": "ConfigurationCount", "BudgetValue": 1}]);
    project.write("in/t1.json", problem.to_string()).tune("t1 in/t1.json -o out.json").ok();
    assert_eq!(verdicts(&project), [verdict(1, "correct")]);
}

#[test]
fn a_problem_that_cannot_run_is_refused_with_the_cause() {
    let project = ktt_project("t1-refused");
    for (place, value, cause) in [
        ("Language", json!("Vulkan"), "its Language is Vulkan"),
        ("KernelFile", json!("absent.cl"), "its KernelFile `absent.cl` is not beside it"),
        ("KernelName", json!("other"), "the source has no kernel `other`"),
        ("KernelName", json!("GROUP"), "cannot have the parameter `GROUP`"),
        ("LocalSize/X", json!("block_size_x"), "LocalSize.X: "),
        ("GlobalSize/X", json!("64 // 0"), "division by zero"),
        ("Arguments/0/Type", json!("quad"), "Arguments[0]: the Type `quad` is not supported"),
        ("Arguments/0/Size", json!("GROUP"), "write `max(GROUP)`"),
        ("Arguments/0/Size", json!(1u64 << 50), "limit of 16 GiB"),
        ("Arguments/0/Size", json!(-1), "-1 is not a whole number above 0"),
        ("Arguments/0/FillType", json!("Script"), "the FillType Script is not supported"),
        ("Arguments/0/FillType", json!("Ramp"), "unknown variant `Ramp`"),
        ("Arguments/0/FillType", json!(null), "a DataSource and no FillType"),
        ("Arguments/1/MemoryType", json!("Local"), "it has no Size"),
        ("Arguments/1/DataSource", json!("add.cl"), "numbers take"),
        ("Arguments/4/FillValue", json!(null), "Arguments[4]: its FillValue is null"),
        ("Arguments/5/FillValue", json!(7.5), "the FillValue 7.5 does not fit `i32`"),
        ("ReferenceArguments/0/TargetName", json!("total"), "is called `total`"),
    ] {
        let mut problem = ktt();
        *problem.pointer_mut(&format!("/KernelSpecification/{place}")).unwrap() = value;
        project.write("in/t1.json", problem.to_string()).tune("t1 in/t1.json -o out.json").fails().says(cause);
        assert!(!project.root().join("out.json").exists());
    }
    project.tune("t1 in/t1.json -o in/t1.json").fails().says("would overwrite the input");
}
