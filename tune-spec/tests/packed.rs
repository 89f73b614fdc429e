//! `#[packed]`, and a `#[len]` that names a parameter.

const BY: &str = "by = host(\"h.rs\", pack(n, TILE))";

#[test]
fn each_mistake_names_its_cure() {
    for (argument, expected) in [
        (
            "#[len(n * TILE)] w: &Buffer<f32>",
            "add `#[packed(plain_len = n, by = host(\"src/host.rs\", pack(n, TILE)))]`",
        ),
        ("#[len(n * WIDE)] w: Option<&Buffer<f32>>", "pack(n, WIDE)"),
        ("#[len(n * TILE)] w: &mut Buffer<f32>", "in a `scratch!`"),
        ("#[size(n, TILE)] w: &Image<f32>", "in a `scratch!`"),
        ("#[len(n * TILE)] #[packed(BY)] w: &Buffer<f32>", "add `plain_len = ..`"),
        ("#[len(n * TILE)] #[packed(plain_len = TILE, BY)] w: &Buffer<f32>", "the same in every configuration"),
        ("#[len(n * TILE)] #[packed(plain_len = n, BY)] w: &mut Buffer<f32>", "only a buffer that is an input"),
        ("#[size(n, n)] #[packed(BY)] w: &Image<f32>", "only a buffer that is an input"),
        ("#[packed(BY)] w: u32", "belongs on a buffer"),
        ("#[len(n)] #[packed] w: &Buffer<f32>", "needs the function that packs"),
        ("#[len(n)] #[packed(len = n, BY)] w: &Buffer<f32>", "use one of `plain_len`, `by`"),
        ("#[len(n)] #[packed(by = pack)] w: &Buffer<f32>", "expected a host function"),
        ("#[len(n)] #[packed(by = host(\"h.rs\", pack))] w: &Buffer<f32>", "written with what it takes"),
        ("#[len(n)] #[packed(by = host(\"h.rs\", pack(n)))] w: &Buffer<f32>", "alike in every configuration"),
        ("#[len(device.compute_units)] #[packed(plain_len = n, BY)] w: &Buffer<f32>", "`device` cannot be used here"),
    ] {
        let options = "opencl = \"k.cl\", params(TILE = [2, 4]), define(WIDE = 2 * TILE)".parse().unwrap();
        let item = format!("fn f(queue: &Queue, n: u32, {}) -> Result<()> {{ Ok(()) }}", argument.replace("BY", BY));
        let error = tune_spec::parse::parse(options, item.parse().unwrap()).err().expect(argument).to_string();
        assert!(error.contains(expected), "{argument}: {error}");
    }
}
