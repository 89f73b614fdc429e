//! `x.whole()`, `x.offset()` and `x.is_aligned(..)`.

use tune_core::Number;
use tune_core::tuning::Value;
use tune_spec::eval::Env;
use tune_spec::function::Function;

fn parse(options: &str, body: &str) -> Result<Function, String> {
    let attribute = format!("opencl = \"k.cl\", types(T = [f32, f64]), params(W = [1, 4]), {options}");
    let item = format!(
        "unsafe fn f<T>(queue: &Queue, span: [u32; 2], #[len(4)] x: &Buffer<[T; 3]>, #[len(4)] y: &mut Buffer<T>, \
         #[size(1, 1)] image: &Image<f32>) -> Result<()> {{ let s = scratch!(T, 4); {body} }}"
    );
    let parsed = tune_spec::parse::parse(attribute.parse().unwrap(), item.parse().unwrap());
    parsed.map(|parsed| parsed.function).map_err(|error| error.to_string())
}

#[test]
fn a_view_is_aligned_by_the_bytes_before_it() {
    let function = parse("require(W == 1 || (&x).is_aligned(4 * W)), workload(span = [1, 2])", "").unwrap();
    assert_eq!(function.show(&function.requires[0]), "W == 1 || x.is_aligned(4 * W)");
    let aligned = |number| {
        Vec::from_iter((0..9).filter(|offset| {
            let mut args = function.workloads[0].values.clone();
            args[function.offsets[0].arg] = Value::Int(*offset);
            Env { constants: &[4], args: &args, instance: &[number], ..Env::default() }.holds(&function.requires[0])
        }))
    };
    assert_eq!(aligned(Number::F32), [0, 4, 8]);
    assert_eq!(aligned(Number::F64), [0, 2, 4, 6, 8]);
}

#[test]
fn an_offset_is_no_part_of_a_signature_or_a_workload() {
    let body = "launch!(k(y.whole().cast_mut::<u8>(), y.offset() as u32), global = 1)";
    let [with, without] = [body, ""].map(|body| parse("workload(span = [1, 2])", body).unwrap());
    assert_eq!((with.offsets.len(), without.offsets.len()), (1, 0));
    assert_eq!(with.written_args(), without.written_args());
    assert_eq!(with.workload_text(&with.workloads[0]), without.workload_text(&without.workloads[0]));
    let mut args = with.workloads[0].values.clone();
    assert_eq!(with.show_arguments(&args), "span = [1, 2]");
    args[with.offsets[0].arg] = Value::Int(3);
    assert_eq!(with.show_arguments(&args), "span = [1, 2], y.offset() = 3");
    assert_eq!(without.without_offsets(&args), without.workloads[0].values);
}

#[test]
fn each_misuse_is_refused_with_its_cure() {
    let launch = |operands: &str| format!("launch!(k({operands}), global = 1)?;");
    let whole = launch("y.whole(), y.offset() as u32");
    for (options, body, part) in [
        ("", launch("y.whole()"), "give the kernel `y.offset()` too"),
        ("", launch("y, y.offset() as u32"), "pass `y.whole()` in `launch!`"),
        ("require(y.offset() == 0)", launch("y"), "write `y.is_aligned(16)`"),
        ("", whole.clone() + &launch("y"), "pass `y.whole()` here too"),
        ("", whole.clone() + &launch("y.slice(1..)"), "plus the start of any slice"),
        ("", whole.clone() + &launch("y.whole().slice(1..)"), "with no slice"),
        ("", whole.clone() + &launch("y.slice(1..).whole()"), "`whole` is for a buffer argument"),
        ("", whole.clone() + &launch("y.whole(1)"), "`whole` takes no argument"),
        ("", whole.clone() + "fill!(y.whole(), 0);", "take the buffer itself"),
        ("", whole.clone() + "swap!(s, y);", "`y` cannot be swapped"),
        ("", launch("x.whole().cast_mut::<u8>(), x.offset() as u32"), "this buffer is an input"),
        ("", launch("s.whole(), s.offset() as u32"), "not for a `scratch!`"),
        ("", launch("image.whole()"), "not for an image"),
        ("define(AT = y.offset())", whole.clone(), "`offset` cannot be used here"),
        ("key(y.is_aligned(16) as u8)", String::new(), "`is_aligned` cannot be used here"),
        ("require(span.is_aligned(16))", String::new(), "`is_aligned` is for a buffer argument"),
        ("require(y.is_aligned())", String::new(), "takes a number of bytes"),
        ("require(y.is_aligned(12))", String::new(), "a power of two of at most 128"),
        ("require(y.is_aligned(1 << 8))", String::new(), "a power of two of at most 128"),
        ("require(y.is_aligned(0))", String::new(), "a power of two of at most 128"),
    ] {
        let error = parse(options, &body).expect_err(part);
        assert!(error.contains(part), "no `{part}` in: {error}");
    }
}
