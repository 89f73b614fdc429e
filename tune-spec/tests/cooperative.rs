//! `cooperative` in `launch!`.

/// Whether the launch is cooperative.
fn parse(files: &str, setting: &str) -> Result<bool, String> {
    let attribute = format!("{files}, params(ON = [false, true])");
    let item = format!("unsafe fn f(queue: &Queue) -> Result<()> {{ launch!(k(), global = 64, {setting}) }}");
    let parsed = tune_spec::parse::parse(attribute.parse().unwrap(), item.parse().unwrap());
    parsed.map(|parsed| parsed.function.plan.launches()[0].is_cooperative).map_err(|error| error.to_string())
}

#[test]
fn a_launch_is_cooperative_if_it_says_so_and_every_back_end_can() {
    let (cuda, opencl) = (r#"cuda = "k.cu""#, r#"opencl = "k.cl""#);
    assert_eq!(parse(cuda, "cooperative = true"), Ok(true));
    assert_eq!([parse(cuda, ""), parse(opencl, "cooperative = false")], [Ok(false), Ok(false)]);
    for files in [opencl, r#"portable = "k.cl""#, &format!("{cuda}, {opencl}")] {
        let error = parse(files, "cooperative = true").unwrap_err();
        assert!(error.contains("OpenCL has no cooperative launches") && error.contains("`cuda = ..` alone"), "{error}");
    }
    for value in ["1", "ON", "\"true\""] {
        assert!(parse(cuda, &format!("cooperative = {value}")).unwrap_err().contains("is `true` or `false`"));
    }
}
