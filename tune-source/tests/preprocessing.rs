//! A pasted source means to a C preprocessor what its files do.

use std::fs;
use std::path::Path;
use std::process::Command;
use tune_source::{Files, Paste, Setup, Source, digest};

fn folder(files: &[(impl AsRef<str>, impl AsRef<str>)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(root.path().join(name.as_ref()), text.as_ref()).unwrap());
    root
}

fn paste(root: &Path, setup: Setup) -> Result<Source, String> {
    let mut files = Files::new(root);
    let mut paste = Paste::new(setup, &mut files).unwrap();
    paste.file("k.c").map_err(|error| error.to_string())?;
    Ok(paste.finish())
}

/// The words that the preprocessor makes of `k.c` in `root`.
fn preprocessed(root: &Path, flags: &str) -> String {
    let output = Command::new("cc").args(["-E", "-P", "k.c"]).args(flags.split_whitespace()).current_dir(root).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn pasted_and_preprocessed(source: &Source, flags: &str) -> String {
    preprocessed(folder(&[("k.c", &source.text)]).path(), flags)
}

#[test]
fn twelve_headers_that_all_include_each_other_are_each_pasted_once() {
    let includes: String = (0..12).map(|other| format!("#include \"{other}.h\"\n")).collect();
    let header = |at: usize, word: &str| match at % 3 {
        0 => format!("#pragma once\n{includes}{word}{at}\n"),
        1 => format!("// About.\n#ifndef H{at}\n#define H{at}\n{includes}{word}{at}\n#endif /* H{at} */\n"),
        _ => format!("#if !defined(H{at})\n#define H{at} 1\n{includes}{word}{at}\n#endif\n"),
    };
    let mut files: Vec<_> = (0..12).map(|at| (format!("{at}.h"), header(at, "word"))).collect();
    files.push(("k.c".into(), includes.clone()));
    let root = folder(&files);
    let source = paste(root.path(), Setup::default()).unwrap();
    assert_eq!(source.text.matches("word").count(), 12);
    assert_eq!(pasted_and_preprocessed(&source, ""), preprocessed(root.path(), ""));
    fs::write(root.path().join("11.h"), header(11, "edited")).unwrap();
    assert_ne!(paste(root.path(), Setup::default()).unwrap().digest, source.digest);
}

#[test]
fn the_digest_has_a_header_at_every_include_as_in_the_first_release() {
    let root = folder(&[
        ("k.c", "#include \"a.h\"\n#include \"b.h\"\n#include \"a.h\"\n"),
        ("a.h", "#ifndef A\n#define A\n#include \"b.h\"\na\n#endif\n"),
        ("b.h", "#pragma once\n#include \"a.h\"\nb\n"),
    ]);
    let a = |inside: &str| format!("#ifndef A\n#define A\n{inside}a\n#endif\n");
    let b = |inside: &str| format!("#ifndef TUNE_ONCE_0\n#define TUNE_ONCE_0\n{inside}b\n#endif\n");
    let whole = a(&b("")) + &b(&a("")) + &a(&b(""));
    assert_eq!(paste(root.path(), Setup::default()).unwrap().digest, digest(whole.as_bytes()));
}

#[test]
fn every_way_through_the_conditions_reads_the_same_headers() {
    let headers = [
        ("a.h", "#ifndef A\n#define A\n#include \"b.h\"\na\n#endif\n"),
        ("b.h", "#ifndef B\n#define B\nb\n#endif\n"),
        ("twin.h", "#ifndef A\n#define A\ntwin\n#endif\n"),
        ("else.h", "#ifndef E\n#define E\nfirst\n#else\nagain\n#endif\n"),
        ("tail.h", "#ifndef T\n#define T\n#endif\ntail\n"),
        ("msvc.h", "#if X\n#pragma once\n#endif\nmsvc\n"),
        ("any.h", "#include NAME\n"),
    ];
    for kernel in [
        "#if X\n#include \"a.h\"\n#endif\n#include \"b.h\"\n#include \"a.h\"",
        "#if X\n#include \"a.h\"\n#else\n#include \"b.h\"\n#endif",
        "#include \"b.h\"\n#undef B\n#include \"b.h\"",
        "#if X\n#include \"twin.h\"\n#endif\n#include \"a.h\"\n#include \"b.h\"",
        "#include \"else.h\"\n#include \"else.h\"\n#include \"tail.h\"\n#include \"tail.h\"",
        "#include \"msvc.h\"\n#include \"msvc.h\"",
        "#define NAME \"a.h\"\n#define OTHER NAME\n#include OTHER",
        "#if X\n#define NAME \"twin.h\"\n#else\n#define NAME \"b.h\"\n#endif\n#include NAME",
        "#define NAME \"b.h\"\n#include \"any.h\"\n#undef NAME\n#define NAME \"tail.h\"\n#include \"any.h\"",
        "#define S(x) #x\n#define Q(x) S(x)\n#define J(a, b) a##b\n#define DIR .\n#include Q(DIR/J(ta, il).h)",
        "#if X\n#undef GIVEN\n#define GIVEN \"a.h\"\n#endif\n#include GIVEN",
        "#ifdef ABSENT\n#include ABSENT\n#endif\nend",
    ] {
        let (root, options) = (folder(&[&headers[..], &[("k.c", kernel)]].concat()), ["-DGIVEN=\"tail.h\"".to_owned()]);
        let source = paste(root.path(), Setup { options: &options, ..Setup::default() }).unwrap();
        for flags in ["-DX=0", "-DX=1"].map(|flag| format!("{flag} {}", options[0])) {
            assert_eq!(pasted_and_preprocessed(&source, &flags), preprocessed(root.path(), &flags), "{kernel}{flags}");
        }
    }
}

/// The flags with which hashcat names its headers, and one with two parameters.
const FUNCTION_FLAGS: &str = "-D XM2S(x)=#x -D M2S(x)=XM2S(x) -D FOLDER=. -DJOIN(a,b)=a##b -DSTATIC";

fn paste_with_flags(kernel: &str, flags: &str) -> (tempfile::TempDir, Result<Source, String>) {
    let root = folder(&[("k.c", kernel), ("a.h", "a\n"), ("b.h", "b\n#include M2S(a.h)\n")]);
    let source = paste(root.path(), Setup { options: &[flags.into()], ..Setup::default() });
    (root, source)
}

#[test]
fn an_include_goes_through_the_function_like_macros_of_flags() {
    for kernel in [
        "#include M2S(FOLDER/a.h)",
        "#ifdef STATIC\n#include M2S(FOLDER/JOIN(,b).h)\n#endif",
        "#ifndef STATIC\n#elif defined(ABSENT)\n#else\n#include XM2S(b.h)\n#endif",
        "#ifdef __STDC__\n#include M2S(a.h)\n#endif\n#if __LINE__ == 0\n#include M2S(absent.h)\n#endif",
        "#undef STATIC\n#ifndef STATIC\n#include M2S(a.h)\n#endif",
        "#if ABSENT \\\n || 1\n#include M2S(a.h)\n#endif",
        "#ifndef M2S\n#define M2S(x) \"b.h\"\n#endif\n#include M2S(a.h)",
        "#undef M2S\n#define M2S(x) \"a.h\"\n#include M2S(b.h)",
    ] {
        let (root, source) = paste_with_flags(kernel, FUNCTION_FLAGS);
        let expected = preprocessed(root.path(), FUNCTION_FLAGS);
        assert!(
            !expected.is_empty() && pasted_and_preprocessed(&source.unwrap(), FUNCTION_FLAGS) == expected,
            "{kernel}"
        );
    }
    let absent = |kernel: &str| paste_with_flags(kernel, FUNCTION_FLAGS).1;
    assert!(absent("#include M2S(absent.h)").unwrap_err().contains("cannot find \"absent.h\""));
    assert!(absent("#if STATIC\n#include M2S(absent.h)\n#endif").unwrap().text.contains("cannot find \"absent.h\""));
}

#[test]
fn those_macros_change_the_digest_only_where_the_source_needs_them() {
    let digest = |kernel: &str, flags| paste_with_flags(kernel, flags).1.unwrap().code_digest;
    for (kernel, is_needed) in [
        ("#ifdef STATIC\n#include M2S(a.h)\n#endif", true),
        ("#ifdef ABSENT\n#if __STDC__\n#include M2S(a.h)\n#endif\n#endif", false),
        ("#if 0\n#include M2S(a.h)\n#elif defined STATIC\n#elif __STDC__\n#else\n#include M2S(a.h)\n#endif", false),
        ("#ifdef __APPLE__\n#include M2S(absent.h)\n#endif", false),
        ("#ifndef XM2S\n#define XM2S(x) #x\n#endif\n#include XM2S(a.h)", false),
    ] {
        assert_eq!(digest(kernel, FUNCTION_FLAGS) != digest(kernel, "-DSTATIC"), is_needed, "{kernel}");
    }
}

#[test]
fn an_include_that_names_no_file_is_an_error() {
    for kernel in ["#include NAME", "#define A A A\n#define F(x) x\n#include F(A", "#include TUNED"] {
        let error = paste(folder(&[("k.c", kernel)]).path(), Setup { macros: &["TUNED"], ..Setup::default() });
        assert!(error.unwrap_err().contains("does not name a file"), "{kernel}");
    }
}

#[test]
fn a_toolkit_header_in_quotes_is_left_to_the_compiler() {
    let cuda = Setup { compiler_has_headers: true, ..Setup::default() };
    let with = |name: &str| paste(folder(&[("k.c", format!("#include \"{name}\""))]).path(), cuda);
    assert!(with("cuda_fp16.h").unwrap().text.contains("\n#include <cuda_fp16.h>\n"));
    assert!(with("cub/cub.cuh").is_ok() && with("float.h").is_ok());
    assert!(with("cuda_utils.h").unwrap_err().contains("cannot find \"cuda_utils.h\""));
}

#[test]
fn a_file_of_raw_strings_is_what_they_hold() {
    let kernel = "/* R\"(\n*/\n// (a)\nR\"(\n#define A 1\n)\"\n\nR\"x(A \")\" __LINE__\n)x\"; // end\n";
    let source = paste(folder(&[("k.c", kernel)]).path(), Setup::default()).unwrap();
    assert_eq!(pasted_and_preprocessed(&source, ""), "1 \")\" 8");
}

#[test]
fn a_replaced_macro_keeps_the_tuners_value() {
    let kernel =
        "#define BM \\\n 1 /* a\n b */\n#undef BM\n#if 1\n# define BM 2\n#endif\n#define BMX 3\nBM BMX __LINE__";
    let setup = Setup { macros: &["BM", "BN"], replace: &["BM".into(), "BN".into()], ..Setup::default() };
    let source = paste(folder(&[("k.c", kernel)]).path(), setup).unwrap();
    assert_eq!(pasted_and_preprocessed(&source, "-DBM=7"), "7 3 9");
    assert_eq!(Vec::from_iter(source.replaced), ["BM"]);
}

/// `k.c` includes the first of `levels` headers, each of which is `header` of its number and includes the next.
fn chain(levels: usize, header: impl Fn(usize) -> String, last: &str) -> Result<Source, String> {
    let mut files: Vec<_> = (0..levels).map(|at| (format!("{at}.h"), header(at))).collect();
    files.extend([(format!("{levels}.h"), last.into()), ("k.c".into(), "#include \"0.h\"".into())]);
    paste(folder(&files).path(), Setup::default())
}

#[test]
fn headers_that_multiply_one_another_are_refused_with_the_cause() {
    let twice = |at: usize| format!("#include \"{}.h\"\n", at + 1).repeat(2);
    let in_branches =
        |at: usize| format!("#pragma once\n{}", format!("#if A\n#include \"{}.h\"\n#endif\n", at + 1).repeat(2));
    for (result, cause) in [
        (chain(40, twice, ""), "`40.h` is included 2001 times or more"),
        (chain(40, in_branches, "#pragma once"), "`40.h` is included 2001 times or more"),
        (chain(10, twice, &"#if __has_include(<absent.h>)\n#endif\n".repeat(100)), "the limit of 50000 includes"),
    ] {
        assert!(result.as_ref().is_err_and(|error| error.contains(cause)), "{:?}", result.err());
    }
    assert_eq!(chain(10, twice, "word").unwrap().text.matches("word").count(), 1024);
}

#[test]
fn macros_that_multiply_one_another_in_an_include_are_refused_with_the_cause() {
    for argument in ["x x x x", "x##x##x##x"] {
        let macros: String = (0..40).map(|at| format!("#define M{at}(x) M{}({argument})\n", at + 1)).collect();
        let error = chain(0, |_| String::new(), &format!("{macros}#include M0(abcdefgh)")).unwrap_err();
        assert!(error.starts_with("0.h:41: the macros in this `#include`"), "{error}");
    }
}

#[test]
fn guarded_headers_that_multiply_only_the_digest_are_accepted() {
    let header = |at: usize| format!("#pragma once\n{}", format!("#include \"{}.h\"\n", at + 1).repeat(2));
    let with = |last: &str| chain(40, header, &format!("#pragma once\n{last}")).unwrap();
    assert_ne!(with("one").code_digest, with("other").code_digest);
}
