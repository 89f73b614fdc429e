//! The functions of the library and the examples that run on OpenCL, and the configurations in which mistakes are planted.

use anyhow::Context;

/// A tuned function.
pub struct Subject {
    /// Its name in the cache.
    pub name: &'static str,
    /// Its package's folder in the repository.
    pub package: &'static str,
    /// Replacements in the package's Rust files that make its workloads smaller.
    pub shrink: &'static [(&'static str, &'static str)],
    /// The arguments whose product is the work of a call.
    pub work: &'static [&'static str],
    /// How many times the judge doubles its limits on that work, or halves them.
    pub doublings: i32,
    /// Configurations that take different paths. Each is a type, if the function has a choice, and how it differs from
    /// the default. The first two of a type can run every call.
    pub configs: &'static [(&'static str, &'static str)],
}

const VECTOR: Subject = Subject {
    name: "",
    package: "kernels",
    shrink: &[("n = 1 << 14..=1 << 24", "n = 1 << 14..=1 << 18")],
    work: &["n"],
    doublings: 0,
    configs: &[],
};

const EXAMPLE: Subject = Subject { shrink: &[], ..VECTOR };

pub const SUBJECTS: &[Subject] = &[
    Subject {
        name: "axpy",
        configs: &[("f32", "GROUP=1 WIDTH=16 CHAINS=2 STEPS=1024"), ("f64", "CHAINS=2")],
        ..VECTOR
    },
    Subject { name: "sum", configs: &[("f32", "GROUP=1 WIDTH=8 CHAINS=4 STEPS=1024"), ("f64", "GROUP=128")], ..VECTOR },
    Subject { name: "dot", configs: &[("f32", "WIDTH=2"), ("f64", "GROUP=1 WIDTH=8 CHAINS=2 STEPS=1024")], ..VECTOR },
    Subject {
        name: "scan",
        configs: &[
            ("f32", "GROUP=1 WIDTH=16 STEPS=1024 STREAM=true"),
            ("f32", "GROUP=128"),
            ("f64", "WIDTH=2 STEPS=1"),
        ],
        ..VECTOR
    },
    Subject {
        name: "gemv",
        shrink: &[
            ("m = 16..=1 << 15, n = 16..=1 << 13", "m = 16..=1 << 12, n = 16..=1 << 12"),
            ("m * n <= 1 << 24", "m * n <= 1 << 18"),
        ],
        work: &["m", "n"],
        configs: &[
            ("f32", "BY_GROUP=false GROUP=8 WIDTH=16 ROWS=4"),
            ("f32", "GROUP=32"),
            ("f64", "BY_GROUP=false GROUP=32"),
        ],
        ..VECTOR
    },
    Subject {
        name: "transpose",
        shrink: &[("rows = 128..=4096, columns = 128..=4096", "rows = 128..=512, columns = 128..=512")],
        work: &["rows", "columns"],
        configs: &[
            ("f32", "TILED=false WIDTH=8 BLOCK_X=512 BLOCK_Y=512 STREAM=true"),
            ("f32", "WIDTH=4 TILE=64"),
            ("f64", "TILED=false WIDTH=4 BLOCK_X=256 BLOCK_Y=512 STREAM=false"),
        ],
        ..VECTOR
    },
    Subject {
        name: "conv2d",
        shrink: &[
            ("width = 128..=2048", "width = 128..=256"),
            ("width = 1024, height = 1024", "width = 256, height = 256"),
            ("width = 512, height = 512", "width = 128, height = 128"),
        ],
        work: &["width", "height", "size", "size"],
        doublings: 3,
        configs: &[("f32", "STAGE=false GROUP_X=16 GROUP_Y=1 WIDTH=8 ROWS=2"), ("f32", "WIDTH=4 ROWS=2")],
        ..VECTOR
    },
    Subject {
        name: "gemm",
        shrink: &[
            ("m = 1..=4096, n = 1..=4096, k = 16..=8192", "m = 1..=512, n = 1..=512, k = 16..=2048"),
            ("m * n * k >= 1 << 22, m * n * k <= 1 << 31", "m * n * k >= 1 << 19, m * n * k <= 1 << 23"),
        ],
        work: &["m", "n", "k"],
        doublings: 4,
        configs: &[
            ("f32", "TILED=false WIDTH=16 ROWS=6 VECTORS=4 GROUP_X=8 GROUP_Y=4 DEPTH=8 PANEL=1024 FEW=64"),
            ("f32", "TILED=false WIDTH=16 ROWS=6 VECTORS=4 GROUP_X=8 GROUP_Y=4 DEPTH=8"),
            ("f32", ""),
        ],
        ..VECTOR
    },
    Subject {
        name: "saxpy",
        package: "examples/saxpy",
        shrink: &[("n = 1 << 22", "n = 1 << 18")],
        configs: &[("", "GROUP=64 PER_ITEM=4")],
        ..EXAMPLE
    },
    Subject {
        name: "square",
        package: "examples/interop",
        shrink: &[("n = 1 << 20", "n = 1 << 18")],
        configs: &[("", "GROUP=128")],
        ..EXAMPLE
    },
    Subject {
        name: "bucket",
        package: "examples/choice",
        shrink: &[("n = 1 << 16", "n = 1 << 10")],
        work: &["n", "count"],
        doublings: 1,
        configs: &[("", "METHOD=\"halving\""), ("", "GROUP=32")],
    },
    Subject {
        name: "convolve",
        package: "examples/convolution",
        shrink: &[("width = 1024, height = 1024", "width = 256, height = 256")],
        work: &["width", "height"],
        doublings: -1,
        configs: &[("", "GROUP_X=16 GROUP_Y=1 WIDTH=8 UNROLL=true"), ("", "GROUP_X=16 WIDTH=2")],
    },
    Subject {
        name: "blur",
        package: "examples/image-filter",
        shrink: &[("width = 512, height = 512", "width = 128, height = 128")],
        work: &["width", "height"],
        doublings: -3,
        configs: &[("", "GROUP_X=8 GROUP_Y=1 ROWS=16")],
    },
    Subject {
        name: "matmul",
        package: "examples/matmul",
        shrink: &[("m = 512, n = 512, k = 512", "m = 128, n = 128, k = 128")],
        work: &["m", "n", "k"],
        doublings: 2,
        configs: &[
            ("", "GROUP_X=4 GROUP_Y=4 ROWS=4 WIDTH=8 STAGE=false"),
            ("", "GROUP_X=8 GROUP_Y=4 ROWS=2 WIDTH=4 DEPTH=8"),
            ("", "GROUP_X=2 GROUP_Y=8 ROWS=8 WIDTH=16 DEPTH=32"),
        ],
    },
    Subject {
        name: "advance",
        package: "examples/nbody",
        shrink: &[("BODIES: u32 = 4096", "BODIES: u32 = 1024")],
        work: &["step.count", "step.count"],
        doublings: 2,
        configs: &[("", "GROUP=16 PER_ITEM=4 STAGED=false"), ("", "GROUP=32 PER_ITEM=2")],
    },
    Subject {
        name: "matvec",
        package: "examples/quantised",
        shrink: &[("rows = 2048, columns = 4096", "rows = 256, columns = 1024")],
        work: &["rows", "columns"],
        doublings: 2,
        configs: &[("", "LANES=1 ROWS=8 VECTORS=true"), ("", "LANES=8 ROWS=4")],
    },
    Subject {
        name: "spmv",
        package: "examples/spmv",
        work: &["rows"],
        doublings: -2,
        configs: &[("", "GROUP=32 LANES=8")],
        ..EXAMPLE
    },
];

impl Subject {
    pub fn named(name: &str) -> anyhow::Result<&'static Self> {
        SUBJECTS.iter().find(|subject| subject.name == name).with_context(|| format!("no function is called `{name}`"))
    }

    /// Those with these names, or all if there are none.
    pub fn chosen(names: &[String]) -> anyhow::Result<Vec<&'static Self>> {
        match names {
            [] => Ok(SUBJECTS.iter().collect()),
            _ => names.iter().map(|name| Self::named(name)).collect(),
        }
    }
}
