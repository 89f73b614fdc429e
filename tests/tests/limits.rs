//! Where every configuration fails past some size, tuning finds the first such call and names the `require` to add.

use tune_tests::{Project, Run};

const KERNELS: &str = r#"
#define ARGS uint m, uint n, __global const float *x, __global float *y
#define BEGIN size_t column = get_global_id(0), row = get_global_id(1); if (column >= n) return;
__kernel void plain(ARGS) { BEGIN y[row * n + column] = 2 * x[row * n + column]; }
__kernel void narrow(ARGS) { BEGIN y[row * n + (ushort)column] = 2 * x[row * n + (ushort)column]; }
__kernel void strays(ARGS) { BEGIN y[row * n + column + (row >= 300)] = 2 * x[row * n + column]; }
"#;

fn project(name: &str, kernel: &str, options: &str) -> Project {
    let function = |name: &str, options: &str| {
        format!(
            "#[tunable(opencl = \"k.cl\", {options})]
             fn {name}(queue: &Queue, m: u32, n: u32, #[len(m * n)] x: &Buffer<f32>, #[len(m * n)] #[out] y: &mut Buffer<f32>) -> Result<()> {{
                 unsafe {{ launch!({name}(m, n, x, y), global = [n, m], local = [GROUP, 1]) }}
             }}"
        )
    };
    let tuned = function(kernel, &format!("params(GROUP = [16, 32]), workload(m = 8, n = 1024), {options}"));
    let project = Project::new(name);
    project.write("src/lib.rs", tuned + &function("plain", "params(GROUP = [16])")).write("k.cl", KERNELS);
    project
}

#[test]
fn a_16_bit_index_has_its_limit_found_exactly_in_the_one_size_that_matters() {
    let project = project("narrow-index", "narrow", "reference = plain, require(n % 4 == 0)");
    project.tune("").ok().says("from m = 1, n = 65537 on").says("`require(n <= 65536)`").lacks("Rejected");
    project.edit("src/lib.rs", "n % 4 == 0", "n <= 65536").tune("").ok().lacks("every finalist fails");
}

#[test]
fn stray_writes_show_a_limit_without_a_reference() {
    project("stray-rows", "strays", "").tune("").ok().says("from m = 301, n = 1 on").says("`require(m <= 300)`");
}
